"""What one call gives serves in the next, and a slip in an argument is named."""

import pickle
from pathlib import Path

import hil
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest


@pytest.fixture
def crm(customers):
    return pd.read_csv(customers / "crm.csv", dtype=str)


@pytest.mark.parametrize("zone", [None, "Etc/GMT-1", "America/Lima"])
def test_parsed_dates_mean_what_their_texts_do(crm, zone):
    parsed = crm.assign(born=pd.to_datetime(crm.born).dt.tz_localize(zone))
    learned, other = hil.dedup(crm, key="id"), hil.dedup(parsed, key="id")
    entities = learned.clusters.entity_id.tolist()
    assert hil.run(learned.rules, {"input": parsed}).clusters.entity_id.tolist() == entities
    assert hil.run(other.rules, {"input": crm}).clusters.entity_id.tolist() == entities
    back = hil.run("dump t", {"t": parsed}).dumps[0]
    assert back.born.dropna().tolist() == parsed.born.dropna().tolist()


def test_the_rules_of_a_folder_run_from_elsewhere_and_write_nothing(crm, folder):
    first = hil.dedup(crm, key="id", output="it's here")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert len(hil.run(first.rules, {"input": crm[:20]}).clusters) == 20
    assert hil.run(first.rules).golden.num_rows == len(first.golden)
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    with hil.Store.create(Path("store"), first.rules, {"input": crm}) as store:
        assert store.upsert("input", crm.iloc[0])["unchanged"] == 1


def test_a_nullable_float_stays_one():
    frame = pd.DataFrame({"price": pd.array([10.0, None], "Float64"), "box": [{"n": 1}, {"m": 2}]})
    back = hil.run("dump t", {"t": frame}).dumps[0]
    assert back.price.dtype == "float64" and repr(back.box[0]["n"]) == "1"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda frame: hil.run("dump t", frame), "`inputs` must be a dict"),
        (lambda frame: hil.fuse(frame, by="id", resolve="max"), "`resolve` must be a dict"),
        (lambda frame: hil.dedup(frame, key=["id", "n"]), "`key` is one column"),
        (lambda frame: hil.dedup(frame.to_dict("records")), "make a frame of records"),
        (lambda frame: hil.fuse(frame, by=frame), "not a frame"),
    ],
)
def test_a_slip_says_what_the_argument_takes(call, message):
    with pytest.raises(TypeError, match=message):
        call(pd.DataFrame({"id": [1], "n": [2]}))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_result_is_the_same_after_pickling(crm, kind):
    result = hil.dedup(kind(crm.assign(born=pd.to_datetime(crm.born).dt.tz_localize("America/Lima"))), key="id")
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(result))))
    assert (copy.rules, copy.report, repr(copy)) == (result.rules, result.report, repr(result))
    assert list(copy) == list(result) and all(copy[name].equals(result[name]) for name in result)


def test_dumps_are_pickled_too(people):
    copy = pickle.loads(pickle.dumps(hil.run("dump t", {"t": people})))
    assert copy.dumps[0].name.tolist() == people.name.tolist()


def test_outputs_go_where_and_how_the_caller_says(people, rules):
    people["note"] = "=1+1"
    hil.dedup(people, key="id", output="out", output_format="parquet", golden="golden.csv", escape_formulas=False)
    assert len(pd.read_parquet("out/clusters.parquet")) == 3
    assert set(pd.read_csv("golden.csv").note) == {"=1+1"}
    hil.fuse(people, by="email", output="fused.csv")
    assert pd.read_csv("fused.csv").note.tolist() == ["'=1+1"] * 2
    hil.run(rules, {"people": people}, outputs={"Golden": Path("people.parquet")})
    assert pd.read_parquet("people.parquet").name.tolist() == ["Ada Quill", "Ben Ostrow"]
    with pytest.raises(hil.InputError, match="are for a run with `output`"):
        hil.dedup(people, golden="golden.csv")


def test_a_pig_script_takes_a_file_of_parameters(people):
    Path("least.params").write_text("least = 2\n")
    Path("later.pig").write_text("later = FILTER people BY id >= $least; DUMP later;")
    assert len(hil.run("later.pig", {"people": people}, param_files="least.params").dumps[0]) == 2
