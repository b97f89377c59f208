"""Single Python values as the text or JSON that hil reads."""

import datetime
import decimal
import math
import numbers
import sys
from collections.abc import Mapping
from typing import Any

# Past this, a float no longer holds every integer.
LARGEST_EXACT = 2**53


def as_text(value: object) -> str:
    """A missing value is empty."""
    value = as_json(value)
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def as_json(value: Any) -> Any:
    """A row of a frame has NumPy's scalars, pandas' nulls, floats for integers, and times for dates."""
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return None
    if isinstance(value, str | bool):
        return value
    if numpy and isinstance(value, numpy.bool_ | numpy.ndarray):
        return as_json(value.tolist())
    if isinstance(value, numbers.Integral):
        return int(value) if -(2**63) <= int(value) < 2**63 else str(value)
    if isinstance(value, numbers.Real):
        number = float(str(value)) if numpy and isinstance(value, numpy.floating) else float(value)
        if not math.isfinite(number):
            return None
        return int(number) if number.is_integer() and abs(number) < LARGEST_EXACT else number
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.astimezone(datetime.timezone.utc).replace(tzinfo=None).isoformat()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, Mapping):
        return {str(name): as_json(own) for name, own in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(own) for own in value]
    return format(value, "f") if isinstance(value, decimal.Decimal) else str(value)
