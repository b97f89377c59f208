"""Inputs and outputs in a real S3 server, which boto3 fills and reads."""

import gzip
import io
import os
import signal
import time
from pathlib import Path

import pyarrow.parquet
import pytest

CUSTOMERS = Path(__file__).parents[2] / "rules/customers"
PEOPLE = "id,name\n1,Ada\n2,Ben\n"


def long_table(rows):
    return "id,note\n" + "".join(f"{row},{row:0>500}\n" for row in range(rows))


@pytest.mark.parametrize("name", ["t.csv", "t.tsv.gz", "t.jsonl", "t.parquet", "t.xlsx", "t.avro", "50% a+b é.csv"])
def test_each_format_comes_back(hil, bucket, name):
    hil.write("t.csv", PEOPLE)
    hil.run(f"load t from 't.csv'; store t into '{bucket.url}/deep/{name}';")
    assert bucket.listing() == [f"deep/{name}"]
    assert hil.run(f"load t from '{bucket.url}/deep/{name}'; dump t;") == PEOPLE
    assert sorted(os.listdir(hil.folder)) == ["rules.hil", "t.csv"]


def test_objects_of_many_parts_and_of_none(hil, bucket):
    table = long_table(40_000).encode()
    bucket.put("long.csv", table)
    hil.run(
        f"""load t from '{bucket.url}/long.csv'; store t into '{bucket.url}/copy.csv';
        store t into '{bucket.url}/copy.parquet'; store (select * from t where id < 0) into '{bucket.url}/none.jsonl';"""
    )
    assert bucket.get("copy.csv") == table
    assert pyarrow.parquet.read_table(io.BytesIO(bucket.get("copy.parquet"))).num_rows == 40_000
    assert bucket.get("none.jsonl") == b""


def test_patterns_name_objects_in_order(hil, bucket):
    for key, row in [
        ("in/a-b/2.csv", 3),
        ("in/a/1.csv.gz", 2),
        ("in/a/0.csv", 1),
        ("in/a/.hidden.csv", 9),
        ("in/[x].csv", 7),
    ]:
        content = f"id\n{row}\n".encode()
        bucket.put(key, gzip.compress(content) if key.endswith(".gz") else content)
    for pattern, rows in [("in/*/*.csv*", "123"), ("in/**/2.csv", "3"), ("in/[x].csv", "7"), ("in/?/[01].csv", "1")]:
        assert hil.run(f"load t from '{bucket.url}/{pattern}'; dump t;").split() == ["id", *rows]
    assert "no file matches" in hil.error(f"load t from '{bucket.url}/in/*.json'; dump t;")


def test_dedup_keeps_its_folder_there(hil, bucket):
    bucket.put("in/crm.csv", (CUSTOMERS / "crm.csv").read_bytes())
    files = [f"{bucket.url}/in/crm.csv", CUSTOMERS / "billing.csv"]
    hil.command("dedup", *files, "-o", f"{bucket.url}/out/")
    hil.command("dedup", *files, "-o", "out")
    names = sorted(os.listdir(hil.folder / "out"))
    assert bucket.listing() == ["in/crm.csv", *(f"out/{name}" for name in names)]
    tables = {name: (hil.folder / "out" / name).read_bytes() for name in names if name.endswith(".csv")}
    assert {name: bucket.get(f"out/{name}") for name in tables} == tables

    bucket.put("out/golden.csv", b"")
    hil.command("run", f"{bucket.url}/out/rules.hil")
    assert bucket.get("out/golden.csv") == tables["golden.csv"]
    bucket.put("out/rules.hil", b"-- Mine.\n" + bucket.get("out/rules.hil"))
    assert "has been edited" in hil.command("dedup", *files, "-o", f"{bucket.url}/out", status=1).stderr
    hil.command("dedup", f"{bucket.url}/in/gone.csv", "-o", f"{bucket.url}/failed", status=1)
    assert not any(key.startswith("failed/") for key in bucket.listing())


def test_pig_stores_loads_and_removes_folders(hil, bucket):
    bucket.put("in/part-0", b"1\tAda\n")
    bucket.put("in/part-1", b"2\tBen\n")
    bucket.put("in/_logs/ignored", b"3\tCy\n")
    bucket.put("out/stale", b"4\tDi\n")
    store = f"a = LOAD 's3a://{bucket.name}/in' AS (id:int, name); STORE a INTO '{bucket.url}/out' USING PigStorage(',', '-schema"
    assert "already exists" in hil.error(f"{store}');", "script.pig")
    load = f"cd {bucket.url}\nb = LOAD 'out' USING PigStorage(','); c = FOREACH b GENERATE name, id + 1; DUMP c;"
    assert hil.pig(f"{store} -overwrite true'); {load}") == "(Ada,2)\n(Ben,3)\n"
    assert {"out/_SUCCESS", "out/.pig_schema"} < set(bucket.listing()) and "out/stale" not in bucket.listing()
    assert hil.pig(f"cat {bucket.url}/out\nrmf {bucket.url}/o*") == "1,Ada\n2,Ben\n"
    assert [key for key in bucket.listing() if not key.startswith("in/")] == []
    assert "whole bucket" in hil.error(f"rmf {bucket.url}/", "script.pig")
    assert "does not work in S3" in hil.error(f"mv {bucket.url}/in here", "script.pig")


def test_a_failed_run_changes_nothing(hil, bucket):
    bucket.put("out.csv", b"earlier")
    hil.write("t.csv", long_table(20_000))
    # A workbook's cell cannot hold so much, which shows only once the first output is uploaded.
    wide = "(select " + " || ".join(["lpad(id, 10000, 'x')"] * 4) + " as wide from t limit 1)"
    hil.error(f"load t from 't.csv'; store t into '{bucket.url}/out.csv'; store {wide} into '{bucket.url}/wide.xlsx';")
    assert (bucket.listing(), bucket.get("out.csv"), bucket.uploads()) == (["out.csv"], b"earlier", [])


def test_a_line_that_fails_leaves_no_object(hil, bucket, s3_server, failing_line):
    hil.write("t.csv", long_table(40_000))
    hil.variables["AWS_ENDPOINT_URL"] = failing_line(s3_server, 10_000_000)
    assert "the request to S3 failed" in hil.error(f"load t from 't.csv'; store t into '{bucket.url}/out.csv';")
    assert bucket.listing() == []


def test_ctrl_c_discards_the_upload(hil, bucket):
    os.mkfifo(hil.folder / "pipe")
    hil.write("r.hil", f"insert into T select 1 as one; store T into '{bucket.url}/t.csv'; store T into 'pipe';")
    with hil.start("run", "r.hil") as run:
        # The first upload is only a trial, and ends at once.
        while not (first := bucket.uploads()) or time.sleep(0.5) or bucket.uploads() != first:
            assert run.poll() is None
        run.send_signal(signal.SIGINT)
        assert run.wait(10) == -signal.SIGINT
    assert (bucket.listing(), bucket.uploads()) == ([], [])


@pytest.mark.parametrize("statement", ["load t from '{}/t.csv'; dump t;", "store (select 1 as one) into '{}/t.csv';"])
def test_faults_are_named_quickly(hil, bucket, statement):
    started, rules = time.monotonic(), statement.format(bucket.url)
    hil.variables["AWS_SECRET_ACCESS_KEY"] = "wrong"
    assert "S3 refuses access (SignatureDoesNotMatch)" in hil.error(rules)
    hil.variables["AWS_ENDPOINT_URL"] = hil.unused_url("http")
    assert f"{bucket.url}/t.csv: the request to S3 failed: connection refused" in hil.error(rules)
    hil.variables["AWS_ENDPOINT_URL"] = "not a url"
    assert "is not a URL" in hil.error(rules)
    hil.variables["AWS_ACCESS_KEY_ID"] = "steward\r"
    assert "AWS_ACCESS_KEY_ID has a space, a line end" in hil.error(rules)
    del hil.variables["AWS_ACCESS_KEY_ID"]
    assert "there are no credentials for S3" in hil.error(rules)
    assert time.monotonic() - started < 45


def test_what_is_missing_is_named(hil, bucket):
    assert f"{bucket.url}/t.csv: no such object" in hil.error(f"load t from '{bucket.url}/t.csv'; dump t;")
    assert "there is no such bucket" in hil.error("load t from 's3://nowhere/t.csv'; dump t;")


def test_a_folder_is_no_file(hil, bucket):
    bucket.put("folder/t.csv", PEOPLE.encode())
    assert "this is a folder" in hil.command("run", f"{bucket.url}/folder", status=1).stderr
    for statement in ["load t from '{}'; dump t;", "store (select 1 as one) into '{}';"]:
        assert "this is a folder" in hil.error(statement.format(f"{bucket.url}/folder"))
