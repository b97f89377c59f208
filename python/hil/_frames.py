"""Users' frames to Arrow and back. No library is imported until it is needed, so the command starts quickly."""

from __future__ import annotations

import os
import sys
from collections import Counter
from typing import TYPE_CHECKING, Any, Literal

from hil import _native
from hil._errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

Kind = Literal["pandas", "polars", "arrow"]

# Batches are converted in parallel.
BATCH_ROWS = 65_536


class Frames:
    """Takes the inputs of one call, and gives tables back in the kind of the first."""

    def __init__(self, kind: Kind | None = None) -> None:
        self._kind = kind
        self._zones: dict[str, str] = {}
        self._days: dict[str, Any] = {}

    def take(self, name: str, given: Any) -> str | _native.Table:
        if isinstance(given, str | os.PathLike):
            return os.fsdecode(given)
        import pyarrow as pa

        kind, table = self._as_arrow(name, given)
        self._kind = self._kind or kind
        for column, count in Counter(table.column_names).items():
            if count > 1:
                raise InputError(f"`{name}` has {count} columns named `{column}`; rename all but one")
        for field in table.schema:
            if pa.types.is_timestamp(field.type) and field.type.tz:
                self._zones.setdefault(field.name, field.type.tz)
        return _native.Table(name, pa.Table.from_batches(table.to_batches(BATCH_ROWS), table.schema))

    def give(self, rows: _native.Table | pa.Table) -> Any:
        import pyarrow as pa

        table = as_arrow(rows)
        for place, field in enumerate(table.schema):
            if pa.types.is_timestamp(field.type) and field.name in self._zones:
                zoned = table.column(place).cast(pa.timestamp("us", self._zones[field.name]))
                table = table.set_column(place, field.name, zoned)
        if self._kind == "pandas":
            from hil import _pandas

            return _pandas.from_arrow(table, self._days)
        if self._kind == "polars":
            import polars as pl

            return pl.from_arrow(table)
        return table

    def _as_arrow(self, name: str, given: Any) -> tuple[Kind, pa.Table]:
        import pyarrow as pa

        if _is_a(given, "pandas", "DataFrame"):
            from hil import _pandas

            return "pandas", _pandas.to_arrow(name, given, self._days)
        if _is_a(given, "polars", "DataFrame") or _is_a(given, "polars", "LazyFrame"):
            return "polars", _from_polars(name, given.lazy().collect())
        if hasattr(given, "__arrow_c_stream__") and not any(
            _is_a(given, own, "Series") for own in ("pandas", "polars")
        ):
            return "arrow", pa.table(given)
        raise TypeError(
            f"`{name}` must be a pandas or Polars frame, an Arrow table or a path, not {type(given).__name__}"
            + ("; a dict names sources, so make a frame of records first" if isinstance(given, int | float) else "")
        )


def as_arrow(rows: _native.Table | pa.Table) -> pa.Table:
    return rows.to_arrow() if isinstance(rows, _native.Table) else rows


def _is_a(given: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(given, getattr(sys.modules[module], name))


def _from_polars(name: str, frame: Any) -> pa.Table:
    import polars as pl

    for column, dtype in frame.schema.items():
        # Arrow would get the objects' addresses.
        if dtype == pl.Object:
            raise InputError(f"the column `{column}` of `{name}` holds Python objects; convert them to text or numbers")
    too_wide = [column for column, dtype in frame.schema.items() if str(dtype) in ("Int128", "UInt128")]
    return frame.cast(dict.fromkeys(too_wide, pl.String)).to_arrow()
