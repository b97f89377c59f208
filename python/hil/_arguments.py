"""The arguments that several calls share, in the forms that the native half takes."""

import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hil import _native
from hil._errors import InputError
from hil._frames import Frames
from hil._teaching import Answer
from hil._values import as_text

Path = str | os.PathLike[str]


class Common:
    """What every job takes."""

    def __init__(
        self,
        escape_formulas: bool,
        threads: int | None,
        memory: int | str | None,
        cluster: str | None,
        work: Path | None,
    ) -> None:
        if work is not None and cluster is None:
            raise InputError("`work` is for a run with `cluster`")
        self.escape_formulas = bool(escape_formulas)
        self.threads = thread_count(threads)
        self.memory = memory_bytes(memory)
        self.cluster = None if cluster is None else (str(cluster), work and os.fspath(work))


class Output:
    """Where `dedup`, `link` and `lookup` write, if anywhere."""

    def __init__(self, folder: Path | None, extension: str | None, golden: Path | None, force: bool) -> None:
        if folder is None and (extension is not None or golden is not None):
            raise InputError("`output_format` and `golden` are for a run with `output`")
        self.folder, self.extension, self.golden, self.force = folder, extension, golden, bool(force)


def memory_bytes(memory: int | str | None) -> int | None:
    return None if memory is None else _native.size(str(memory))


def thread_count(threads: int | None) -> int | None:
    if threads is not None and operator.index(threads) < 1:
        raise InputError(f"`threads` is {threads}, and must be 1 or more")
    return threads


class Change:
    """How a change to a store is to be made."""

    def __init__(
        self, by: str | None, reason: str | None, dry_run: bool, snapshot: bool = False, force: bool = False
    ) -> None:
        if force and not snapshot:
            raise InputError("`force` is for an upsert with `snapshot=True`")
        self.by, self.reason = by, reason
        self.dry_run, self.snapshot, self.force = bool(dry_run), bool(snapshot), bool(force)


class Task:
    """The function that was called, and what only `lookup` takes."""

    def __init__(self, name: str, top: int | None = None, precision: float | None = None) -> None:
        if top is not None and operator.index(top) < 1:
            raise InputError(f"`top` is {top}, and must be 1 or more")
        self.name, self.top = name, top
        self.precision = None if precision is None else float(precision)


@dataclass
class Fusion:
    by: list[str]
    source: str | None
    resolutions: list[tuple[str, str]]
    output: Path | None


class Corrections:
    """What the caller knows better than the columns show."""

    def __init__(
        self,
        key: str | None,
        entity_type: str | None,
        ignore: str | Iterable[str],
        kind: Mapping[str, str] | None,
        threshold: float | None,
        resolve: Mapping[str, str | Iterable[str]] | None,
        prefer: str | Iterable[str],
        ids_from: Path | None,
        related: bool = False,
    ) -> None:
        if isinstance(key, list | tuple | set):
            raise TypeError("`key` is one column; join several into one, or leave it out")
        self.key = None if key is None else str(key)
        self.entity_type = None if entity_type is None else str(entity_type)
        self.ignored = [str(column) for column in listed(ignore)]
        self.kinds = [(str(column), str(own)) for column, own in entries("kind", kind)]
        self.threshold = None if threshold is None else float(threshold)
        self.resolutions = [(str(column), ", ".join(listed(chain))) for column, chain in entries("resolve", resolve)]
        self.preferred = [str(source) for source in listed(prefer)]
        self.ids_from, self.related = ids_from, bool(related)
        self.answers: list[Answer] = []


class Sources:
    """A source that is a mapping stands for its values, under its keys as their names."""

    def __init__(self, given: Iterable[tuple[str, Any]], read: Mapping[str, Any] | None, frames: Frames) -> None:
        self.rows: list[tuple[str | None, str | _native.Table]] = []
        for default, source in given:
            if isinstance(source, Mapping):
                self.rows += [(str(name), frames.take(str(name), own)) for name, own in source.items()]
            else:
                self.rows.append((None, frames.take(default, source)))
        self.options = load_options(read)


def load_options(read: Mapping[str, Any] | None) -> list[tuple[str, str]]:
    return [(name, as_text(own)) for name, value in entries("read", read) for own in listed(value)]


class Rules:
    def __init__(
        self,
        rules: Path,
        inputs: Mapping[str, Any] | None,
        params: Mapping[str, Any] | None,
        entity: str | None,
        frames: Frames,
    ) -> None:
        self.text = os.fspath(rules)
        self.path = self.text if is_script_path(rules) else None
        self.inputs = [(str(name), frames.take(str(name), own)) for name, own in entries("inputs", inputs)]
        self.params = [(str(name), as_text(value)) for name, value in entries("params", params)]
        self.entity = None if entity is None else str(entity)


def is_script_path(rules: Path) -> bool:
    """Text of one line that ends in `.hil` or `.pig` is a path."""
    return not isinstance(rules, str) or ("\n" not in rules and rules.lower().endswith((".hil", ".pig")))


def entries(argument: str, given: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    if given is not None and not isinstance(given, Mapping):
        raise TypeError(f"`{argument}` must be a dict, by name, and not {type(given).__name__}")
    return list((given or {}).items())


def listed(one_or_more: Any) -> list[Any]:
    if hasattr(one_or_more, "columns"):
        raise TypeError("a value or a list is wanted here, and not a frame; pass one of its columns")
    is_several = isinstance(one_or_more, Iterable) and not isinstance(one_or_more, str | bytes)
    return list(one_or_more) if is_several else [one_or_more]
