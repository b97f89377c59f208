"""`hbase://` and `HBaseStorage`, against HBase's Thrift gateway."""

import itertools
from pathlib import Path

import pytest
from faults import closed_address, cutting
from people import COLUMNS, people, rows_of, write_csv

LISTED = "with (columns: 'f:name f:city f:note')"


def cells(rows):
    return {row[0]: {f"f:{name}": cell for name, cell in zip(COLUMNS[1:], row[1:], strict=True)} for row in rows}


@pytest.fixture(scope="module")
def filled(hbase):
    hbase.create("filled", "f")
    hbase.put("filled", cells(people(5000)))
    return "filled"


def test_many_rows_go_both_ways(bounded, hbase, tmp_path):
    hbase.create("many", "f")
    write_csv(tmp_path / "in.csv", people())
    url = f"hbase://{hbase.address}/many"
    bounded(f"load t from 'in.csv'; store t into '{url}';")
    assert hbase.scan("many") == cells(people())
    back = bounded(f"load t from '{url}' {LISTED}; dump t;")
    assert rows_of(back.out) == people()


def test_columns_keys_and_nulls(run, hbase):
    hbase.create("crm:people", "a", "b")
    hbase.put("crm:people", {"1": {"a:name": "Ada", "a:old": "x", "b:n": b"\0\1"}, b"\xff": {"a:name": "Bo"}})
    url = f"hbase://{hbase.compact_address}/crm:people?transport=framed&protocol=compact"
    assert run(f"load t from '{url}'; dump t;").out == "key,a:name,a:old,b:n\n1,Ada,x,\\x0001\n\\xff,Bo,,\n"
    rules = f"store (select text(null) as old, 1 as id, 2.5 as `b:x`) into '{url}&family=a&key=id';"
    run(rules)
    assert hbase.scan("crm:people")["1"] == {"a:name": "Ada", "b:n": "\0\1", "b:x": "2.5"}
    narrow = run(f"load t from '{url}&family=a&key=id&start=\\x31&stop=2' with (columns: 'a:*'); dump t;")
    assert narrow.out == "id,name\n1,Ada\n"


def test_pig_has_lists_maps_ranges_and_limits(hil, hbase, tmp_path):
    hbase.create("retail", "d", "t")
    (tmp_path / "in.txt").write_text("".join(f"k{n}\t{n}\t[x#{n},y#b]\n" for n in range(6)))
    (tmp_path / "job.pig").write_text("""
        t = LOAD 'in.txt' AS (id:chararray, n:int, tags:map[]);
        STORE t INTO 'hbase://retail' USING org.apache.pig.backend.hadoop.hbase.HBaseStorage('d:n t:*');
        a = LOAD 'hbase://retail' USING org.apache.pig.backend.hadoop.hbase.HBaseStorage(
            'd:n, t:*, t:y', '-loadKey true -gt k1 -lte=k3') AS (id:bytearray, n:int, tags:map[], y:chararray);
        b = FOREACH a GENERATE id, n + 1, tags, y;
        DUMP b;
        c = LOAD 'retail' USING HBaseStorage('t:x* d:none', '-gte k4 -limit 1');
        DUMP c;
    """)
    shown = hil("run", "job.pig", env={"HIL_HBASE": hbase.address}).out
    assert shown == "(k2,3,[x#2,y#b],b)\n(k3,4,[x#3,y#b],b)\n([x#4],)\n"
    assert hbase.scan("retail")["k5"] == {"d:n": "5", "t:x": "5", "t:y": "b"}


def test_pig_stores_rows_that_have_no_schema(hil, hbase, tmp_path):
    hbase.create("plain", "f")
    (tmp_path / "in.txt").write_bytes(b"k\tAda\t\xff\n")
    storer = "HBaseStorage('f:first name;f:raw', '-delim ; -ignoreWhitespace false')"
    (tmp_path / "job.pig").write_text(
        f"t = LOAD 'in.txt'; STORE t INTO 'hbase://{hbase.address}/plain' USING {storer};"
    )
    assert "warning" not in hil("run", "job.pig").err
    assert hbase.scan("plain") == {"k": {"f:first name": "Ada", "f:raw": b"\xff"}}


def test_a_scan_resumes_or_fails(run, hbase, filled):
    def scan(limits, ok):
        with cutting(hbase.address, limits) as address:
            return run(f"load t from 'hbase://{address}/{filled}' {LISTED}; dump t;", ok=ok)

    assert rows_of(scan(itertools.chain([20_000], itertools.repeat(900_000)), True).out) == people(5000)
    lost = scan(itertools.chain([200_000], itertools.repeat(0)), False)
    assert lost.out == "" and "cannot reach HBase's Thrift gateway" in lost.err


def test_a_failed_write_says_what_it_left(run, hbase, tmp_path):
    hbase.create("partial", "f")
    write_csv(tmp_path / "in.csv", people(5000))
    with cutting(hbase.address, itertools.chain([900_000] * 3, itertools.repeat(0))) as address:
        rules = f"load t from 'in.csv'; store t into 'hbase://{address}/partial';"
        assert "the first 2000 rows are stored" in run(rules, ok=False).err
    assert hbase.scan("partial") == cells(people(2000))


def test_faults_are_named_and_write_nothing(run, hbase, tmp_path):
    hbase.create("two", "a", "b")
    write_csv(tmp_path / "in.csv", [["1", "x"], ["1", "y"]], ["id", "name"])
    for url, cause in [
        (f"{hbase.address}/none", "there is no table 'none'"),
        (f"{hbase.address}/two", "several column families"),
        (f"{hbase.address}/two?family=c", "no column family 'c'"),
        (f"{hbase.address}/two?family=a", "have the same key"),
        (f"{hbase.address}/two?family=a&mode=replace", "cannot be replaced"),
        (f"{hbase.compact_address}/two", "transport=framed"),
        (f"{closed_address()}/two", "cannot reach HBase's Thrift gateway"),
        ("two", "no HBase gateway is named"),
    ]:
        rules = f"load t from 'in.csv'; store t into 'hbase://{url}';"
        assert cause in run(rules, ok=False).err
    assert hbase.scan("two") == {}


def test_dedup_runs_from_hive_into_hbase(hil, run, hive, hbase, tmp_path):
    crm = Path(__file__).parents[2] / "rules/customers/crm.csv"
    columns = ", ".join(f"`{name}` string" for name in crm.read_text().splitlines()[0].split(","))
    hive.sql(f"CREATE TABLE customers ({columns}) STORED AS ORC")
    hbase.create("golden", "g")
    table = f"hive://{hive.address}/default.customers"
    run(f"load t from '{crm}'; store t into '{table}';")
    hil("dedup", crm, "-o", "local")
    hil("dedup", table, "--golden", f"hbase://{hbase.address}/golden")
    golden = (tmp_path / "local/golden.csv").read_text()
    names = golden.splitlines()[0].split(",")[1:]
    rows = {
        row[0]: {f"g:{name}": cell for name, cell in zip(names, row[1:], strict=True) if cell}
        for row in rows_of(golden)
    }
    assert hbase.scan("golden") == rows
    hil("run", "hil-out/rules.hil")
    assert hbase.scan("golden") == rows
