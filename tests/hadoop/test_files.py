"""SequenceFile, RCFile and ORC, against Hadoop's, Hive's and ORC's own readers and writers."""

import datetime as dt
import decimal

import pyarrow as pa
import pytest
from people import people, rows_of, write_csv
from pyarrow import orc, parquet


@pytest.mark.parametrize("compression", ["none", "record", "block"])
def test_sequence_files_go_both_ways(bounded, oracle, tmp_path, compression):
    pairs = [[row[0], row[3]] for row in people()]
    oracle.write_seq(tmp_path / "in.seq", "Text", "Text", pairs, compression)
    rules = (
        f"load t from 'in.seq'; store (select t.key, t.value from t) into 'out.seq' with (compression: {compression});"
    )
    bounded(rules)
    found = oracle.read_seq(tmp_path / "out.seq")
    assert (found["compression"], found["value_class"], found["rows"]) == (compression, "Text", pairs)


def test_images_are_bytes_to_hadoop(run, oracle, tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "images/a.png").write_bytes(b"\x89PNG\r\n")
    (tmp_path / "images/b.svg").write_bytes(b"<svg/>")
    run("load t from 'images/*' with (format: files); store t into 't.seq';")
    found = oracle.read_seq(tmp_path / "t.seq")
    assert found["value_class"] == "BytesWritable"
    assert found["rows"] == [["a.png", b"\x89PNG\r\n".hex()], ["b.svg", b"<svg/>".hex()]]


def test_pig_unpacks_images_as_they_were(hil, oracle, tmp_path):
    images = {"a.png": b"\x89PNG\r\n", "blank": b" \n", "spelt": b"\\x00"}
    oracle.write_seq(tmp_path / "in.seq", "Text", "BytesWritable", list(map(list, images.items())))
    (tmp_path / "job.pig").write_text("""
        t = LOAD 'in.seq' USING SequenceFileLoader();
        STORE t INTO 'out' USING HilStorage('format: files');
        STORE t INTO 'out.seq' USING HilStorage();
    """)
    hil("run", "job.pig")
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == images
    assert oracle.read_seq(tmp_path / "out.seq") == oracle.read_seq(tmp_path / "in.seq")


def test_numbers_are_their_writables(run, oracle, tmp_path):
    run("store (select -5 as n, 2.5 as x) into 't.seq';")
    found = oracle.read_seq(tmp_path / "t.seq")
    assert (found["key_class"], found["value_class"], found["rows"]) == ("LongWritable", "DoubleWritable", [[-5, 2.5]])


@pytest.mark.parametrize("codec", [None, "default"])
def test_rcfiles_go_both_ways(bounded, oracle, tmp_path, codec):
    rows = [*people(), ["last", None, "a\nb", "\x01"]]
    oracle.write_rc(tmp_path / "in.rc", rows, codec)
    rules = f"load t from 'in.rc'; store t into 'out.rc' with (compression: {'block' if codec else 'none'});"
    bounded(rules)
    assert oracle.read_rc(tmp_path / "out.rc")["rows"] == rows


def test_orc_goes_both_ways(bounded, oracle, tmp_path):
    rows = people() * 3
    write_csv(tmp_path / "in.csv", rows)
    bounded("load t from 'in.csv'; store t into 't.orc';")
    found = oracle.read_orc(tmp_path / "t.orc")
    assert found["stripes"] > 1 and found["rows"] == rows
    back = bounded("load t from 't.orc'; dump t;")
    assert rows_of(back.out) == rows


@pytest.mark.parametrize("compression", ["uncompressed", "zlib", "snappy", "lz4", "zstd"])
def test_orc_of_the_cpp_library_goes_both_ways(run, tmp_path, compression):
    count = 3000
    table = pa.table(
        {
            "n": [None if n % 7 == 0 else n**3 - 99 for n in range(count)],
            "text": ["x" * (3000 if n % 200 == 0 else n % 9 + 1) for n in range(count)],
            "day": [dt.date(1, 1, 1) + dt.timedelta(n * 1200) for n in range(count)],
            "time": [
                dt.datetime(1900, 1, 1) + dt.timedelta(n * 20, n, n * 300 if n > 1300 else 0) for n in range(count)
            ],
            "known": [None if n % 5 == 0 else n % 3 == 0 for n in range(count)],
            "tags": [None if n % 11 == 0 else [{"a": n, "b": None}] * (n % 4) for n in range(count)],
        }
    )
    table = table.cast(table.schema.set(5, pa.field("tags", pa.list_(pa.struct({"a": pa.int64(), "b": pa.string()})))))
    orc.write_table(
        table.append_column("sum", [[decimal.Decimal("1.50")] * count]), tmp_path / "in.orc", compression=compression
    )
    run("load t from 'in.orc'; store t into 'out.orc';")
    found = orc.read_table(tmp_path / "out.orc")
    assert found.drop_columns("sum").to_pylist() == table.to_pylist() and found["sum"][0].as_py() == "1.50"


def test_times_that_orc_would_misread_are_refused(run, tmp_path):
    orc.write_table(pa.table({"time": [dt.datetime(1960, 1, 1, microsecond=500_000)]}), tmp_path / "in.orc")
    assert "before 1970" in run("load t from 'in.orc'; dump t;", ok=False).err
    parquet.write_table(pa.table({"time": [dt.datetime(1969, 12, 31, 23, 59, 59, 500_000)]}), tmp_path / "in.parquet")
    assert "last second of 1969" in run("load t from 'in.parquet'; store t into 'out.orc';", ok=False).err


def test_pig_has_the_same_formats(hil, oracle, tmp_path):
    oracle.write_seq(tmp_path / "part-0", "IntWritable", "Text", [[1, "Ada"], [2, "Bo"]], "block", "snappy")
    oracle.write_rc(tmp_path / "000000_0", [["1", "2.5"], ["2", None]])
    (tmp_path / "job.pig").write_text("""
        a = LOAD 'part-0' USING org.apache.pig.piggybank.storage.SequenceFileLoader() AS (id:int, name:chararray);
        b = LOAD '000000_0' USING org.apache.pig.piggybank.storage.HiveColumnarLoader('no int,amount double');
        c = JOIN a BY id, b BY no;
        d = FOREACH c GENERATE id, name, amount * 2 AS twice, ToDate('2024-02-29T10:00:00Z') AS seen;
        STORE d INTO 'out' USING OrcStorage();
        e = LOAD 'out' USING OrcStorage();
        DUMP e;
    """)
    shown = hil("run", "job.pig").out
    assert shown == "(1,Ada,5.0,2024-02-29T10:00:00.000Z)\n(2,Bo,,2024-02-29T10:00:00.000Z)\n"
    [part] = (tmp_path / "out").glob("part-*")
    assert oracle.read_orc(part)["schema"] == "struct<id:int,name:string,twice:double,seen:timestamp>"
