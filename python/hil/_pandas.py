"""What pandas has that Arrow has not: an index, any object as a name or a cell, floats for integers, times for dates."""

from __future__ import annotations

import contextlib
import datetime
import decimal
import numbers
import os
import uuid
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hil._errors import InputError
from hil._values import LARGEST_EXACT, as_text

SCALARS = (str, numbers.Real, np.bool_, decimal.Decimal, datetime.date, datetime.time, uuid.UUID, os.PathLike)


def to_arrow(name: str, frame: pd.DataFrame, days: dict[str, Any]) -> pa.Table:
    """Adds to `days` the zone of each column of times that it takes for dates."""
    levels = [(own, frame.index.get_level_values(place)) for place, own in enumerate(frame.index.names)]
    indexed = [(own, pd.Series(values)) for own, values in levels if own is not None and own not in frame.columns]
    names, columns = [], []
    for label, series in [*indexed, *frame.items()]:
        column = "_".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)
        try:
            dates = _dates(series)
            if dates is not None:
                days.setdefault(column, series.dt.tz)
            values = _column(series) if dates is None else dates
            # These types have nulls of their own, so their floats are meant as floats.
            is_meant = isinstance(series.dtype, pd.Float32Dtype | pd.Float64Dtype | pd.ArrowDtype)
            columns.append(values if is_meant else _whole(values))
        except (pa.ArrowException, TypeError, ValueError) as cause:
            raise InputError(f"the column `{column}` of `{name}` cannot be used: {cause}") from cause
        names.append(column)
    if not names and len(frame):
        raise InputError(f"`{name}` has no columns")
    return pa.Table.from_arrays(columns, names=names)


def from_arrow(table: pa.Table, days: dict[str, Any]) -> pd.DataFrame:
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}

    def series(name: str, own: pa.ChunkedArray) -> Any:
        if name in days and pa.types.is_date(own.type):
            midnights = own.cast(pa.timestamp("us")).to_pandas()
            return midnights.dt.tz_localize(days[name], ambiguous=np.ones(len(own), bool), nonexistent="shift_forward")
        # With any mapper, even one that passes them over, texts would go by way of Python objects.
        has_gaps = own.null_count and own.type in nullable
        return own.to_pandas(types_mapper=nullable.get if has_gaps else None, integer_object_nulls=True)

    # A column that Arrow still owns could not be written to.
    frame = pd.DataFrame(dict(enumerate(map(series, table.column_names, table.columns))), copy=True)
    return frame.set_axis(table.column_names, axis="columns")


def _column(series: pd.Series[Any]) -> pa.Array | pa.ChunkedArray:
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return _column(pd.Series(series.cat.categories)).take(pa.array(codes, mask=codes < 0))
    if isinstance(series.dtype, pd.SparseDtype):
        return _column(pd.Series(np.asarray(series)))
    if isinstance(series.dtype, pd.PeriodDtype | pd.IntervalDtype):
        return pa.array(series.astype(str).where(series.notna()), pa.string(), from_pandas=True)
    if series.dtype != object:
        # Results are worked out as they are read, so they must not share memory that the caller can change.
        return pa.array(series.copy(), from_pandas=True)
    if pd.api.types.infer_dtype(series, skipna=True) == "string":
        return pa.array(series, pa.large_string(), from_pandas=True)
    return _objects(series.where(series.notna(), None).tolist())


def _objects(cells: list[Any]) -> pa.Array:
    """Left to itself, Arrow would read a number among dates as a date."""
    present = [cell for cell in cells if cell is not None]
    kinds = {type(cell) for cell in present}
    if not all(issubclass(kind, SCALARS) for kind in kinds):
        return pa.array(cells, from_pandas=True)
    are_floats = kinds <= {int, float} and all(abs(cell) < LARGEST_EXACT for cell in present)
    if len(kinds) == 1 or (present and are_floats):
        with contextlib.suppress(pa.ArrowException, OverflowError):
            return pa.array(cells)
    return pa.array([None if cell is None else as_text(cell) for cell in cells], pa.large_string())


def _dates(series: pd.Series[Any]) -> pa.Array | None:
    """Dates, which pandas holds as times at midnight, as dates again."""
    if isinstance(series.dtype, pd.ArrowDtype) or not pd.api.types.is_datetime64_any_dtype(series):
        return None
    # Arrow and pandas disagree on the offsets of old dates, so this is left to pandas.
    local = series.dt.tz_localize(None)
    are_dates = local.notna().any() and local.equals(local.dt.normalize())
    return pa.array(local, from_pandas=True).cast(pa.date32()) if are_dates else None


def _whole(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Integers with gaps, which pandas holds as floats, as integers again."""
    if not pa.types.is_floating(values.type) or not values.null_count:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), pa.string())
    wide = values.cast(pa.float64())
    is_whole = pc.and_(pc.equal(wide, pc.floor(wide)), pc.less(pc.abs(wide), float(LARGEST_EXACT)))
    return wide.cast(pa.int64()) if pc.all(is_whole).as_py() else values
