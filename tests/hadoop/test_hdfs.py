"""`hdfs://`, against a mini-cluster."""

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from faults import closed_address, listening
from people import people, rows_of, write_csv


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl.gz", "t.parquet", "t.orc", "t.rc", "t.avro"])
def test_a_file_goes_both_ways(bounded, hdfs, tmp_path, name):
    write_csv(tmp_path / "in.csv", people())
    url = f"{hdfs.url}/trip/{name}/a b%41/{name}"
    bounded(f"load t from 'in.csv'; store t into '{url}';")
    assert hdfs.ls(f"/trip/{name}") == [f"/trip/{name}/a b%41/{name}"]
    back = bounded(f"load t from '{url}'; dump t;")
    assert rows_of(back.out) == people()


def test_patterns_and_the_configured_name_node(run, hdfs):
    for path, row in [("a/1.csv", b"1"), ("b/c/2.csv", b"2"), ("b/.hidden.csv", b"3"), ("b/4.txt", b"4")]:
        hdfs.put(b"n\n" + row + b"\n", f"/globs/{path}")
    for start in ["hdfs:///", "hdfs:/", f"{hdfs.url}/"]:
        found = run(f"load t from '{start}globs/**/*.csv'; dump t;", env={"HADOOP_CONF_DIR": hdfs.conf})
        assert found.out == "n\n1\n2\n"


def test_a_failed_run_leaves_what_was_there(hil, run, hdfs, tmp_path):
    hdfs.put(b"earlier", "/atomic/t.csv")
    rules = f"""
        store (select 1 as n) into '{hdfs.url}/atomic/t.csv';
        store (select 1 as n) into '{hdfs.url}/atomic/new/deep/t.csv';
        store (select 'k' as k, int(null) as n) into 'fails.seq';
    """
    assert "null" in run(rules, ok=False).err
    assert hdfs.ls("/atomic") == ["/atomic/t.csv"] and hdfs.get("/atomic/t.csv") == b"earlier"
    (tmp_path / "ls.pig").write_text(f"ls {hdfs.url}/atomic")
    assert "new" not in hil("run", "ls.pig").out


def test_pig_stores_and_removes_folders(hil, hdfs, tmp_path):
    hdfs.put(b"a\t1\nb\t2\n", "/pig/in/part-0")
    hdfs.put(b"", "/pig/in/_SUCCESS")
    store = f"cd {hdfs.url}/pig\nt = LOAD 'in' AS (k:chararray, n:int);\nSTORE t INTO 'out';"
    (tmp_path / "first.pig").write_text(store)
    hil("run", "first.pig")
    assert hdfs.ls("/pig/out") == ["/pig/out/_SUCCESS", "/pig/out/part-m-00000"]
    assert "already exists" in hil("run", "first.pig", ok=False).err
    (tmp_path / "again.pig").write_text(f"rmf {hdfs.url}/pig/out\n{store}\nrmf in\nu = LOAD 'out';\nDUMP u;")
    assert hil("run", "again.pig").out == "(a,1)\n(b,2)\n"
    assert hdfs.ls("/pig") == ["/pig/out/_SUCCESS", "/pig/out/part-m-00000"]


def test_files_are_rows(run, hdfs):
    hdfs.put(b"\xff\xd8", "/pictures/a/b.jpg")
    both = "with (format: files)"
    run(f"load t from '{hdfs.url}/pictures' {both}; store t into '{hdfs.url}/copies' {both};")
    assert hdfs.ls("/copies") == ["/copies/a/b.jpg"] and hdfs.get("/copies/a/b.jpg") == b"\xff\xd8"


def test_dedup_has_its_folder_there(hil, hdfs):
    hdfs.put(
        b"id,name,email\n1,Ada Quill,ada@example.org\n2,Ada Quill,ada@example.org\n3,Bo Ostrow,\n", "/dedup/in.csv"
    )
    hil("dedup", f"{hdfs.url}/dedup/in.csv", "-o", f"{hdfs.url}/dedup/out")
    golden = hdfs.get("/dedup/out/golden.csv")
    hil("run", f"{hdfs.url}/dedup/out/rules.hil")
    assert len(rows_of(golden.decode())) == 2 and hdfs.get("/dedup/out/golden.csv") == golden


def test_a_cluster_has_its_work_folder_there(run, hdfs, tmp_path):
    def start(greeting, *arguments):
        command = [Path(os.environ["HIL"]).resolve(), "cluster", *arguments]
        process = stack.enter_context(
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={"TMPDIR": tmp_path})
        )
        stack.callback(process.kill)
        return re.search(greeting, process.stderr.readline())[1]

    write_csv(tmp_path / "in.csv", people(5000))
    rules = "load t from 'in.csv'; select t.city, count(*) as n from t group by t.city order by city;"
    with contextlib.ExitStack() as stack:
        url = start(r"the scheduler is at (\S+)", "scheduler", "--port", "0")
        start(r"the executor (\S+) has joined", "executor", "--scheduler", url)
        found = run(rules, "--cluster", url, "--work", f"{hdfs.url}/work").out
    assert rows_of(found) == [[f"town{n}", "1000"] for n in range(5)] and hdfs.ls("/work") == []


def test_faults_are_named(run, hdfs):
    def fault(rules, **variables):
        return run(rules, env=variables, ok=False).err

    hdfs.put(b"n\n", "/faults/t.csv")
    assert "cannot reach HDFS" in fault(f"load t from 'hdfs://{closed_address()}/t.csv'; dump t;")
    assert "which name node" in fault("load t from 'hdfs:///t.csv'; dump t;")
    assert "/none.csv: no such file" in fault(f"load t from '{hdfs.url}/none.csv'; dump t;")
    assert "this is a folder" in fault(f"load t from '{hdfs.url}/faults'; dump t;")
    assert "Permission denied" in fault(
        f"store (select 1 as n) into '{hdfs.url}/faults/t.csv';", HADOOP_USER_NAME="guest"
    )
    with listening(refuse) as secured:
        assert "wants a Kerberos login" in fault(f"load t from 'hdfs://{secured}/t.csv'; dump t;")


def refuse(client):
    """What a name node with Kerberos answers to a client that has no login."""
    texts = [b"AccessControlException", b"SIMPLE authentication is not enabled.  Available:[TOKEN, KERBEROS]"]
    header = b"\x08\x00\x10\x02" + b"".join(
        bytes([tag, len(text)]) + text for tag, text in zip(b'"*', texts, strict=True)
    )
    with client:
        client.recv(1000)
        time.sleep(0.2)
        client.sendall((len(header) + 1).to_bytes(4, "big") + bytes([len(header)]) + header)
        while client.recv(1000):
            pass
