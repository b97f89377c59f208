import datetime as dt
import decimal
import random

import hil
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest


def through(frame):
    return hil.run("dump t", inputs={"t": frame}).dumps[0]


def cells(frame, column="c"):
    return pa.table(through(frame))[column].to_pylist()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([1, None, 3], [1, None, 3]),
        ([1.5, np.nan, np.inf], [1.5, None, None]),
        ([1.0, 2.0], [1.0, 2.0]),
        ([np.nan, np.nan], [None, None]),
        ([True, None], [True, None]),
        (["a", np.nan, " ", None], ["a", None, None, None]),
        ([1, "a", 2.0, None, 2.5, True], ["1", "a", "2", None, "2.5", "true"]),
        ([dt.date(2020, 1, 2), 5], ["2020-01-02", "5"]),
        ([2**70, 1], [str(2**70), "1"]),
        (pd.Series([2**62 + 1, None], dtype=object), [2**62 + 1, None]),
        (pd.Series([2**62 + 1, 0.5], dtype=object), [str(2**62 + 1), "0.5"]),
        (pd.Series([1, 2.0, np.nan], dtype=object), [1, 2, None]),
        (pd.Series([pd.NA, pd.NaT, "a"], dtype=object), [None, None, "a"]),
        ([decimal.Decimal("1.50"), None], ["1.50", None]),
        ([["a"], None, []], [["a"], None, []]),
        ([{"x": 1}, {"x": 2}], [{"x": 1}, {"x": 2}]),
        (pd.Categorical(["b", None, "a"]), ["b", None, "a"]),
        (pd.Categorical([7.0, None]), [7, None]),
        (pd.Categorical([1, "a"]), ["1", "a"]),
        (pd.Categorical([None, None]), [None, None]),
        (pd.cut([1, 9], [0, 5, 10]), ["(0, 5]", "(5, 10]"]),
        (pd.PeriodIndex(["2020-01", None], freq="M"), ["2020-01", None]),
        (pd.arrays.SparseArray([1.0, np.nan]), [1, None]),
        (pd.array([1, None], dtype="Int8"), [1, None]),
        (np.array([0.1], dtype="float32"), [0.1]),
    ],
)
def test_a_pandas_column_keeps_its_values(given, expected):
    found = cells(pd.DataFrame({"c": given}))
    assert [(type(cell), cell) for cell in found] == [(type(cell), cell) for cell in expected]


def test_integer_ids_with_gaps_stay_integers_everywhere(people):
    frame = people.assign(id=[1.0, 2.0, 3.0], account=[70, None, 70])
    result = hil.dedup(frame, key="id")
    assert str(result.golden["account"].dtype) == "Int64"
    assert sorted(result.clusters["_key"]) == ["1", "2", "3"]
    assert set(result.lineage.query("column == 'account'")["value"]) == {"70"}


def test_any_integers_with_gaps_come_back_exactly():
    generator = random.Random(11)
    for _ in range(20):
        most = 2 ** generator.randrange(1, 53)
        values = [None, 0] + [generator.choice([None, generator.randrange(-most, most)]) for _ in range(30)]
        assert through(pd.DataFrame({"c": values}))["c"].equals(pd.Series(values, dtype="Int64"))


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas])
def test_times_are_compared_in_utc_and_come_back_in_their_zone(convert):
    def claim(city, zone):
        return convert(pd.DataFrame({"id": [1], "city": [city], "at": [pd.Timestamp("2024-06-01 12:00", tz=zone)]}))

    sources = claim("Kyoto", "Asia/Tokyo"), claim("Leeds", "Europe/London")
    [golden] = pa.table(hil.fuse(*sources, by="id", resolve={"*": "most_recent(at)"}).golden).to_pylist()
    assert (golden["city"], golden["at"].isoformat()) == ("Leeds", "2024-06-01T20:00:00+09:00")


def test_names_that_are_not_text_become_text():
    assert list(through(pd.DataFrame([["a", "b"]])).columns) == ["0", "1"]
    assert list(through(pd.DataFrame({("name", "first"): ["a"], ("id", ""): [1]})).columns) == ["name_first", "id"]
    frame = pd.DataFrame([[7, "Ada Quill", "ada@example.org"], [9, "Ada Quill", "ada@example.org"]])
    assert hil.dedup(frame, key=0).clusters["_key"].tolist() == ["7", "9"]


def test_only_a_named_index_is_kept(people):
    assert list(through(people.set_index("id")).columns) == ["id", "name", "email"]
    assert list(through(people.set_index("id", drop=False)).columns) == ["id", "name", "email"]
    assert through(people.set_axis([5, 5, 0])).equals(through(people))


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame([[1, 2]], columns=["odd", "odd"]),
        pa.table([[1], [2]], names=["odd", "odd"]),
        pd.DataFrame({"odd": [object(), "a"]}),
        pd.DataFrame({"odd": [["a"], "b"]}),
        pd.DataFrame({"odd": [1j]}),
        pd.DataFrame({"odd": pd.Series(["\ud800"], dtype=object)}),
        pl.DataFrame({"odd": pl.Series([object()], dtype=pl.Object)}),
    ],
)
def test_a_column_that_cannot_be_used_is_named(frame):
    with pytest.raises(hil.InputError, match="`odd`"):
        hil.dedup(frame)


@pytest.mark.parametrize("given", [None, 3, pd.Series([1]), pl.Series([1]), [{"id": 1}], {"id": [1, 2]}, b"a.csv"])
def test_what_is_no_table_is_refused(given):
    with pytest.raises(TypeError, match="must be a pandas or Polars frame"):
        hil.dedup(given)


@pytest.mark.parametrize("convert", [lambda frame: frame, lambda frame: frame.astype(object), pl.from_pandas, pa.table])
def test_no_rows_give_empty_tables(people, convert):
    result = hil.dedup(convert(people.iloc[:0]), key="id")
    assert [len(result[name]) for name in result] == [0] * 7
    assert pa.table(result.golden).column_names == ["entity_id", "id", "name", "email"]


def test_polars_types_keep_their_values():
    assert cells(pl.DataFrame({"c": pl.Series([2**100], dtype=pl.Int128)})) == [str(2**100)]
    assert cells(pl.DataFrame({"c": pl.Series(["a", None], dtype=pl.Categorical)})) == ["a", None]
    assert cells(pl.DataFrame({"c": [float("nan"), 1.0]})) == [None, 1.0]


def test_neither_side_sees_a_later_change_to_the_other(people):
    result = hil.run("dump t", inputs={"t": people})
    people.loc[0, "id"] = 99
    assert result.dumps[0]["id"].tolist() == [1, 2, 3]
    result.dumps[0].loc[1, "id"] = 77
    assert people["id"].tolist() == [99, 2, 3]
