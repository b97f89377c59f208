"""The entity store."""

from __future__ import annotations

import json
import operator
import sys
import typing
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from hil import _native
from hil._arguments import Path, Rules, Sources, listed, thread_count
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
    A change is whole or absent, and gives the counts `added`, `replaced`, `unchanged` and `deleted`, and its `events`.
    Threads may share a store, but only one process can have it open.
    """

    def __init__(self, folder: Path, *, functions: Iterable[Function] = (), threads: int | None = None) -> None:
        """Opens a store. It keeps its rules, but the `functions` that they call must be given each time."""
        self._store = _native.Store(folder, None, declared(functions), thread_count(threads))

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
    ) -> Store:
        """Makes a store from rules, as `hil.run` takes them, and loads their inputs. Each of those needs a key."""
        store, bound = cls.__new__(cls), Rules(rules, inputs, params, entity, Frames())
        store._store, warnings = _native.Store.create(folder, bound, declared(functions), thread_count(threads))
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
        cls, dump: Path, folder: Path, *, functions: Iterable[Function] = (), threads: int | None = None
    ) -> Store:
        """Makes a store from the file that `dump` wrote."""
        store = cls.__new__(cls)
        store._store = _native.Store(folder, dump, declared(functions), thread_count(threads))
        return store

    def close(self) -> None:
        """Lets another open it. The end of a `with` block does the same."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def upsert(self, source: str, records: Any) -> dict[str, Any]:
        """Adds records, or replaces them by key: a frame, a path, a dict or a list of dicts."""
        records = dict(records) if _is_row(records) else records
        if isinstance(records, Mapping | list | tuple):
            each = as_json([records] if isinstance(records, Mapping) else records)
            return _object(self._store.upsert_records(source, json.dumps(each)))
        return _object(self._store.upsert(source, Frames().take(source, records)))

    def delete(self, source: str, keys: Any) -> dict[str, Any]:
        """Removes the record of one key, or those of several."""
        return _object(self._store.delete(source, [as_text(key) for key in listed(keys)]))

    def decide(self, a: Record, b: Record, same: bool) -> dict[str, Any]:
        """Records that two records are the same, or are not. That outranks every rule."""
        if same not in (True, False):
            raise TypeError(f"`same` must be True or False, not {same!r}")
        return _object(self._store.decide(_record(a), _record(b), bool(same)))

    def undo(self, a: Record, b: Record) -> dict[str, Any]:
        """Takes back the decision on two records."""
        return _object(self._store.decide(_record(a), _record(b), None))

    def rebuild(
        self,
        rules: Path | None = None,
        inputs: Mapping[str, Any] | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        entity: str | None = None,
    ) -> dict[str, Any]:
        """Resolves all records again, with fresh statistics or by new rules. Ids, history and decisions are kept."""
        if rules is None and (inputs is not None or params or entity):
            raise InputError("`inputs`, `params` and `entity` are for a rebuild with `rules`")
        return _object(self._store.rebuild(None if rules is None else Rules(rules, inputs, params, entity, Frames())))

    def get(self, which: int | Record) -> dict[str, Any]:
        """An entity, by its id or by one of its records: `golden`, `members`, `lineage`, `decisions` and `history`."""
        if isinstance(which, str | tuple):
            return _object(self._store.entity_of(_record(which)))
        return _object(self._store.get(_count("an entity's id", which)))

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

    def tables(self, kind: Kind = "arrow") -> Result:
        """The tables of an export, as of one moment and in that kind of frame. It has no rules or report."""
        if kind not in typing.get_args(Kind):
            raise InputError(f"`kind` is {kind!r}, and must be one of {typing.get_args(Kind)}")
        return Result(self._store.tables(), Frames(kind), ["decisions"])

    def export(self, folder: Path, format: str = "csv") -> None:
        """Writes the same tables to files, as `csv`, `xlsx` or `parquet`."""
        warn(self._store.export(folder, format))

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
