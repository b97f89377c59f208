"""The entity store."""

from __future__ import annotations

import json
import operator
import os
import sys
import typing
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from hil import _native
from hil._arguments import Change, Path, Rules, Sources, listed, load_options, memory_bytes, thread_count
from hil._errors import InputError, warn
from hil._frames import Frames, Kind
from hil._functions import Function, declared
from hil._result import Result
from hil._values import as_json, as_text

if TYPE_CHECKING:
    from typing_extensions import Self

Record = str | tuple[str, Any]


class Store:
    """Records, their entities with ids that last, and the stewards' decisions, in a folder.

    Answers are dicts and lists, in the forms of the HTTP API. A record is named as `("crm", 17)` or `"crm:17"`.
    A change is whole or absent, and gives the counts `added`, `replaced`, `unchanged`, `deleted` and `skipped`, and its
    `events`. It is recorded with `by` and `reason`, and with `dry_run` it only gives what it would do.
    Threads may share a store. Only one process can have it open, unless that is `hil serve`.
    """

    def __init__(
        self,
        folder: Path,
        *,
        functions: Iterable[Function] = (),
        threads: int | None = None,
        memory: int | str | None = None,
    ) -> None:
        """Opens a store. It keeps its rules, but the `functions` that they call must be given each time."""
        self._store = _native.Store(folder, None, declared(functions), thread_count(threads), memory_bytes(memory))

    @classmethod
    def create(
        cls,
        folder: Path,
        rules: Path,
        inputs: Mapping[str, Any] | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        functions: Iterable[Function] = (),
        entity: str | None = None,
        threads: int | None = None,
        memory: int | str | None = None,
    ) -> Store:
        """Makes a store from rules, as `hil.run` takes them, and loads their inputs. Each of those needs a key."""
        store, bound = cls.__new__(cls), Rules(rules, inputs, params, entity, Frames())
        store._store, warnings = _native.Store.create(
            folder, bound, declared(functions), thread_count(threads), memory_bytes(memory)
        )
        warn(warnings)
        return store

    @classmethod
    def from_reference(
        cls,
        folder: Path,
        reference: Any,
        *,
        key: str | None = None,
        read: Mapping[str, Any] | None = None,
        threads: int | None = None,
    ) -> Store:
        """Makes a store of a trusted list, a frame or a path, for `hil serve` to reconcile against."""
        store, given = cls.__new__(cls), Sources([("reference", reference)], read, Frames())
        store._store, warnings = _native.Store.from_reference(folder, given, key, thread_count(threads))
        warn(warnings)
        return store

    @classmethod
    def restore(
        cls,
        dump: Path,
        folder: Path,
        *,
        functions: Iterable[Function] = (),
        threads: int | None = None,
        memory: int | str | None = None,
    ) -> Store:
        """Makes a store from the file that `dump` wrote."""
        store = cls.__new__(cls)
        store._store = _native.Store(folder, dump, declared(functions), thread_count(threads), memory_bytes(memory))
        return store

    def close(self) -> None:
        """Lets another open it. The end of a `with` block does the same."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def upsert(
        self,
        source: str,
        records: Any,
        *,
        read: Mapping[str, Any] | None = None,
        snapshot: bool = False,
        force: bool = False,
        by: str | None = None,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> dict[str, Any]:
        """Adds records, or replaces them by key: a frame, a path, a dict or a list of dicts.

        For a path, `read` has options of `load`, such as `{"sheet": "March"}`, in place of the source's.
        A `snapshot` also deletes the source's other records, but no more than a fifth of them without `force`.
        """
        options = load_options(read)
        if options and not isinstance(records, str | os.PathLike):
            raise InputError("`read` is for records that are given as a path")
        records, change = dict(records) if _is_row(records) else records, Change(by, reason, dry_run, snapshot, force)
        if isinstance(records, Mapping | list | tuple):
            each = as_json([records] if isinstance(records, Mapping) else records)
            return _object(self._store.upsert_records(source, json.dumps(each), change))
        return _object(self._store.upsert(source, Frames().take(source, records), options, change))

    def delete(
        self, source: str, keys: Any, *, by: str | None = None, reason: str | None = None, dry_run: bool = False
    ) -> dict[str, Any]:
        """Removes the record of one key, or those of several."""
        return _object(self._store.delete(source, [as_text(key) for key in listed(keys)], Change(by, reason, dry_run)))

    def decide(
        self,
        a: Record,
        b: Record,
        same: bool,
        *,
        by: str | None = None,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> dict[str, Any]:
        """Records that two records are the same, or are not. That outranks every rule."""
        if same not in (True, False):
            raise TypeError(f"`same` must be True or False, not {same!r}")
        return _object(self._store.decide(_record(a), _record(b), bool(same), Change(by, reason, dry_run)))

    def undo(
        self, a: Record, b: Record, *, by: str | None = None, reason: str | None = None, dry_run: bool = False
    ) -> dict[str, Any]:
        """Takes back the decision on two records."""
        return _object(self._store.decide(_record(a), _record(b), None, Change(by, reason, dry_run)))

    def split(
        self, record: Record, *, by: str | None = None, reason: str | None = None, dry_run: bool = False
    ) -> dict[str, Any]:
        """Decides that a record is different from the others in its entity."""
        return _object(self._store.split(_record(record), Change(by, reason, dry_run)))

    def set(
        self,
        which: int | Record,
        values: Mapping[str, Any],
        *,
        by: str | None = None,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> dict[str, Any]:
        """Overrides golden values, by column. `None` leaves one empty. Matching is not affected."""
        texts = [(column, _cell(value)) for column, value in as_json(dict(values)).items()]
        return _object(self._store.set(_which(which), texts, Change(by, reason, dry_run)))

    def unset(
        self,
        which: int | Record,
        columns: str | Iterable[str],
        *,
        by: str | None = None,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> dict[str, Any]:
        """Leaves corrected columns to the rules again."""
        return _object(self._store.unset(_which(which), listed(columns), Change(by, reason, dry_run)))

    def erase(
        self, which: int | Record, *, by: str | None = None, reason: str | None = None, dry_run: bool = False
    ) -> dict[str, Any]:
        """Removes an entity from every file of the store, and gives a receipt. Later upserts skip its keys."""
        return _object(self._store.erase(_which(which), Change(by, reason, dry_run)))

    def lift(
        self, record: Record, *, by: str | None = None, reason: str | None = None, dry_run: bool = False
    ) -> dict[str, Any]:
        """Lets upserts take the key of an erased record again."""
        return _object(self._store.lift(_record(record), Change(by, reason, dry_run)))

    def rebuild(
        self,
        rules: Path | None = None,
        inputs: Mapping[str, Any] | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        entity: str | None = None,
        by: str | None = None,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> dict[str, Any]:
        """Resolves all records again, with fresh statistics or by new rules. Ids, history and decisions are kept."""
        if rules is None and (inputs is not None or params or entity):
            raise InputError("`inputs`, `params` and `entity` are for a rebuild with `rules`")
        bound = None if rules is None else Rules(rules, inputs, params, entity, Frames())
        return _object(self._store.rebuild(bound, Change(by, reason, dry_run)))

    def get(self, which: int | Record) -> dict[str, Any]:
        """An entity, by its id or by one of its records, with its `golden` record, `members`, `history` and more."""
        return _object(self._store.get(_which(which)))

    def search(self, source: str, record: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The entities that such a record of `source` would match, best first, with the reasons. It stores nothing."""
        if not isinstance(record, Mapping) and not _is_row(record):
            raise TypeError(f"`record` must be a dict or one row, such as `frame.iloc[0]`, not {type(record).__name__}")
        return _objects(self._store.search(source, json.dumps(as_json(dict(record)))))

    def changes(self, after: int = 0, limit: int | None = None) -> list[dict[str, Any]]:
        """The events after that cursor, oldest first."""
        most = sys.maxsize if limit is None else _count("`limit`", limit)
        return _objects(self._store.changes(_count("`after`", after), most))

    def decisions(self) -> list[dict[str, Any]]:
        """Every decision, in the order of their records."""
        return _objects(self._store.decisions())

    def status(self) -> dict[str, Any]:
        """Its sources, its counts and its latest cursor."""
        return _object(self._store.status())

    def verify(self) -> dict[str, Any]:
        """Checks the indexes and entities against a fresh resolution of the records, and gives the status."""
        return _object(self._store.verify())

    def tables(self, kind: Kind = "arrow", *, related: bool = False) -> Result:
        """The tables of an export, as of one moment and in that kind of frame. It has no rules or report."""
        if kind not in typing.get_args(Kind):
            raise InputError(f"`kind` is {kind!r}, and must be one of {typing.get_args(Kind)}")
        outcome = self._store.tables(related)
        return Result(outcome, Frames(kind), outcome.names)

    def export(self, folder: Path, format: str = "csv", *, related: bool = False) -> None:
        """Writes the same tables to files, as `csv`, `xlsx` or `parquet`."""
        warn(self._store.export(folder, format, related))

    def dump(self, file: Path) -> None:
        """Writes the whole store to one file, for `restore`."""
        self._store.dump(file)


def _is_row(given: Any) -> bool:
    return "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].Series)


def _record(record: Record) -> tuple[str, str]:
    if not isinstance(record, str):
        source, key = record
        return source, as_text(key)
    source, colon, key = record.partition(":")
    if not colon:
        raise InputError(f"`{record}` does not name a record; give its source and its key, as in `crm:{record}`")
    return source, key


def _which(which: int | Record) -> int | tuple[str, str]:
    return _record(which) if isinstance(which, str | tuple) else _count("an entity's id", which)


def _cell(value: Any) -> str:
    return json.dumps(value) if isinstance(value, list | dict | bool) else "" if value is None else as_text(value)


def _count(what: str, number: int) -> int:
    if not 0 <= operator.index(number) <= sys.maxsize:
        raise InputError(f"{what} cannot be {number}")
    return number


def _read(answer: tuple[str, list[str]]) -> Any:
    text, warnings = answer
    warn(warnings)
    return json.loads(text)


def _object(answer: tuple[str, list[str]]) -> dict[str, Any]:
    return dict(_read(answer))


def _objects(answer: tuple[str, list[str]]) -> list[dict[str, Any]]:
    return list(_read(answer))
