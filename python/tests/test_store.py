import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hil
import numpy as np
import pandas as pd
import polars as pl
import pytest


@pytest.fixture
def store(people, rules):
    with hil.Store.create("s", rules, inputs={"people": people}) as store:
        yield store


def keys(entity):
    return [member["key"] for member in entity["members"]]


def test_records_come_in_every_form(store):
    def record(key):
        return {"id": key, "name": "Ben", "email": "ben@example.com"}

    Path("more.csv").write_text("id,name,email\n8,Ben,ben@example.com\n")
    row = pd.DataFrame([record(9.0) | {"name": np.nan}]).iloc[0].to_dict()
    for given in [
        record(4),
        [record(np.int64(5))],
        pd.DataFrame([record(6.0)]),
        pl.DataFrame([record(7)]),
        "more.csv",
        row,
    ]:
        assert store.upsert("people", given)["added"] == 1
    assert keys(store.get("people:2")) == ["2", "4", "5", "6", "7", "8", "9"]
    assert store.delete("people", pd.Series([4.0, 5.0]))["deleted"] == 2
    assert store.delete("people", 6)["deleted"] == 1
    assert store.verify()["records"] == 6


def test_a_file_is_read_with_options_of_its_own(store):
    Path("more.dat").write_bytes("id|name|email\n8|Zoë|n/a\n".encode("latin1"))
    read = {"format": "csv", "delimiter": "|", "encoding": "latin1", "nulls": ["n/a"]}
    assert store.upsert("people", Path("more.dat"), read=read)["added"] == 1
    assert store.get("people:8")["members"][0]["record"] == {"id": 8, "name": "Zoë", "email": None}
    with pytest.raises(hil.InputError, match="cannot be set for one file"):
        store.upsert("people", "more.dat", read={"dates": "dmy"})
    with pytest.raises(hil.InputError, match="given as a path"):
        store.upsert("people", {"id": 9}, read=read)


def test_answers_are_those_of_the_command(store, command):
    entity, matches = store.get(np.int64(1)), store.search("people", {"email": "ada@example.org"})
    store.close()
    assert entity == json.loads(command("store", "get", "s", "1").stdout)
    assert matches == json.loads(command("store", "search", "s", "people", "email=ada@example.org").stdout) != []


def test_a_decision_splits_and_is_undone(store):
    cursor = store.status()["cursor"]
    events = store.decide(("people", 1), "people:3", same=False)["events"]
    assert sorted(event["kind"] for event in events) == ["made", "split"]
    assert store.changes(after=cursor) == events and len(store.changes(limit=1)) == 1
    assert [decision["same"] for decision in store.decisions()] == [False]
    assert len(store.tables("polars")["decisions"]) == 1
    store.undo("people:1", "people:3")
    assert keys(store.get(1)) == ["1", "3"]


def test_each_fault_has_its_exception(store):
    with pytest.raises(hil.NotFoundError, match="99"):
        store.get(99)
    with pytest.raises(hil.InUseError):
        hil.Store("s")
    with pytest.raises(hil.InputError, match="salary"):
        store.upsert("people", {"id": 9, "salary": 1})
    with pytest.raises(hil.InputError, match="-1"):
        store.get(-1)
    with pytest.raises(TypeError, match="True or False"):
        store.decide("people:1", "people:2", "no")
    store.decide("people:1", "people:2", True)
    store.decide("people:2", "people:3", True)
    with pytest.raises(hil.ConflictError):
        store.decide("people:1", "people:3", False)
    store.close()
    with pytest.raises(hil.InputError, match="closed"):
        store.status()


def test_a_dump_restores_and_exports(store):
    store.dump("dump.gz")
    with hil.Store.restore("dump.gz", "copy") as copy:
        assert copy.get(1) == store.get(1)
        copy.export("out")
        pd.testing.assert_frame_equal(pd.read_csv("out/golden.csv"), copy.tables("pandas").golden)


def test_new_rules_rebuild_it(store, rules):
    assert store.rebuild()["events"] == []
    store.rebuild(rules.replace("longest", "shortest"))
    assert store.get(1)["golden"]["name"] == "Ada Quil"


def test_its_functions_are_given_at_each_opening(people, rules):
    last = hil.resolver(lambda values: values[-1], name="final")
    hil.Store.create("s", rules.replace("longest", "final"), inputs={"people": people}, functions=[last]).close()
    with pytest.raises(hil.Error, match="final"):
        hil.Store("s")
    with hil.Store("s", functions=[last]) as store:
        store.upsert("people", {"id": 4, "name": "A", "email": "ada@example.org"})
        assert store.get(1)["golden"]["name"] == "A"


def test_threads_share_it(store):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda key: store.upsert("people", {"id": key, "email": "x@example.org"}), range(10, 30)))
    assert len(keys(store.get("people:10"))) == 20


def test_a_correction_is_signed_and_an_erasure_lasts_until_it_is_lifted(store):
    store.set("people:1", {"name": "Ada Lovell"}, by="Ines", reason="deed poll")
    entity = store.get("people:1")
    assert entity["golden"]["name"] == "Ada Lovell"
    assert [entity["history"][-1][field] for field in ("by", "reason")] == ["Ines", "deed poll"]
    assert store.unset("people:1", "name", dry_run=True)["dry_run"] and store.get("people:1") == entity

    receipt = store.erase(entity["entity_id"], by="Ines")
    assert receipt["corrections"] == 1 and {"source": "people", "key": "1"} in receipt["records"]
    with pytest.warns(UserWarning, match="people:1 has been erased"):
        assert store.upsert("people", {"id": 1, "name": "Ada", "email": None})["skipped"] == 1
    store.lift("people:1")
    assert store.upsert("people", {"id": 1, "name": "Ada", "email": None})["added"] == 1


def test_a_snapshot_deletes_what_it_lacks_if_that_is_little_or_forced(store):
    only = [{"id": 9, "name": "Cy", "email": "cy@example.org"}]
    with pytest.raises(hil.InputError, match="more than a fifth"):
        store.upsert("people", only, snapshot=True)
    assert store.upsert("people", only, snapshot=True, force=True)["deleted"] == 3
    assert store.tables(related=True).related.num_rows == 0
