"""What hil writes, other programs read; and the other way round."""

import bz2
import datetime as dt
import decimal
import gzip
import io
import json
import sqlite3
import uuid
import xml.etree.ElementTree as ET

import bson
import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

RULES = """
insert into T select 9007199254740993 as id, '=1+1 <a>&"é' as `Full Name`, 1.5 as share, date('2024-02-29') as born,
    true as known, ['x', 'y'] as tags, [city: 'Bath'] as home;
insert into T select 2 as id;
"""
FIRST = {"id": 9007199254740993, "Full Name": '=1+1 <a>&"é', "share": 1.5, "born": dt.date(2024, 2, 29), "known": True}
FIRST |= {"tags": ["x", "y"], "home": {"city": "Bath"}}
ROWS = [FIRST, dict.fromkeys(FIRST) | {"id": 2}]
TEXTS = ["9007199254740993", '=1+1 <a>&"é', "1.5", "2024-02-29", "true", '["x","y"]', '{"city":"Bath"}']


def stored(hil, name):
    hil.run(f"{RULES} store T into '{name}';")
    return hil.folder / name


def loaded(hil, name):
    return json.loads(hil.run(f"load t from '{name}'; store t into '-' with (format: json);"))


def test_parquet_is_read_by_pyarrow(hil):
    assert pq.read_table(stored(hil, "t.parquet")).to_pylist() == ROWS


def test_avro_is_read_by_fastavro(hil):
    rows = list(fastavro.reader(io.BytesIO(stored(hil, "t.avro").read_bytes())))
    assert rows == [{name.replace(" ", "_"): value for name, value in row.items()} for row in ROWS]


def test_bson_is_read_by_pymongo(hil):
    first, second = bson.decode_all(stored(hil, "t.bson").read_bytes())
    assert first == FIRST | {"born": dt.datetime.fromisoformat("2024-02-29")} and second == ROWS[1]


def test_xlsx_is_read_by_openpyxl_as_text(hil):
    header, first, _ = openpyxl.load_workbook(stored(hil, "t.xlsx")).active.rows
    assert [cell.value for cell in header] == list(FIRST)
    assert [(cell.value, cell.data_type) for cell in first] == [(text, "s") for text in TEXTS]


def test_xml_is_read_by_element_tree(hil):
    first = ET.parse(stored(hil, "t.xml")).getroot()[0]
    assert [own.text for own in first][:7] == [*TEXTS[:5], "x", "y"] and first.findtext("home/city") == "Bath"


def test_sqlite_is_read_by_python(hil):
    rows = sqlite3.connect(stored(hil, "t.db")).execute('SELECT * FROM t WHERE "Full Name" NOTNULL').fetchall()
    assert rows == [(FIRST["id"], TEXTS[1], 1.5, TEXTS[3], 1, *TEXTS[5:])]


@pytest.mark.parametrize("extension", ["gz", "bz2", "zst"])
def test_archives_both_ways(hil, extension):
    pack, unpack = {
        "gz": (gzip.compress, gzip.decompress),
        "bz2": (bz2.compress, bz2.decompress),
        "zst": (
            lambda data: pa.compress(data, "zstd", asbytes=True),
            lambda data: pa.input_stream(pa.py_buffer(data), "zstd").read(),
        ),
    }[extension]
    assert unpack(stored(hil, f"t.csv.{extension}").read_bytes()) == stored(hil, "t.csv").read_bytes()
    hil.write(f"in.csv.{extension}", pack(b"a,b\n1,2\n") + pack(b"3,4\n"))
    assert hil.run(f"load t from 'in.csv.{extension}'; dump t;") == "a,b\n1,2\n3,4\n"
    hil.write(f"in.csv.{extension}", pack(b"a,b\n1,2\n")[:-3])
    assert "cut off" in hil.error(f"load t from 'in.csv.{extension}'; dump t;")


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_parquet_of_pyarrow_loses_nothing(hil, codec):
    columns = {
        "id": (pa.array([2**64 - 1], pa.uint64()), "18446744073709551615"),
        "price": (pa.array([decimal.Decimal("12345678901234567890.10")]), "12345678901234567890.10"),
        "share": (pa.array([0.1], pa.float32()), 0.1),
        "missing": (pa.array([float("nan")]), None),
        "nothing": (pa.array([None]), None),
        "seen": (pa.array([1_700_000_000], pa.timestamp("s", "Asia/Tokyo")), "2023-11-14T22:13:20"),
        "kind": (pa.array(["a"]).dictionary_encode(), "a"),
        "raw": (pa.array([b"\xff\x00"]), "\\xff00"),
        "pairs": (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), [{"key": "k", "value": 1}]),
        "nested": (pa.array([[{"a": " "}]], pa.large_list(pa.struct([("a", pa.string())]))), [{"a": None}]),
    }
    table = pa.table({name: values for name, (values, _) in columns.items()})
    pq.write_table(table, hil.folder / "t.parquet", compression=codec)
    assert loaded(hil, "t.parquet") == [{name: value for name, (_, value) in columns.items()}]


def test_the_times_of_old_parquet_do_not_wrap_around(hil):
    table = pa.table({"until": [dt.datetime.fromisoformat("9999-12-31T01:02:03")]})
    pq.write_table(table, hil.folder / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert loaded(hil, "t.parquet") == [{"until": "9999-12-31T01:02:03"}]


@pytest.mark.parametrize("codec", ["null", "deflate", "bzip2", "xz"])
def test_avro_of_fastavro_loses_nothing(hil, codec):
    key = uuid.UUID(int=7)
    columns = {
        "kind": ({"type": "enum", "name": "Kind", "symbols": ["A", "B"]}, "B", "B"),
        "either": (["null", "long", "string"], 7, "7"),
        "price": (
            {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
            decimal.Decimal("1.5"),
            "1.50",
        ),
        "key": ({"type": "string", "logicalType": "uuid"}, key, str(key)),
        "born": ({"type": "int", "logicalType": "date"}, dt.date(1969, 12, 31), "1969-12-31"),
        "pairs": ({"type": "map", "values": "int"}, {"k": 1}, [{"key": "k", "value": 1}]),
    }
    fields = [{"name": name, "type": own} for name, (own, _, _) in columns.items()]
    rows = [{name: value for name, (_, value, _) in columns.items()}] * 3000
    with (hil.folder / "t.avro").open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "T", "fields": fields}, rows, codec=codec)
    assert loaded(hil, "t.avro") == [{name: value for name, (_, _, value) in columns.items()}] * 3000


def test_pig_stores_its_own_types(hil):
    hil.write("in.tsv", "1\t0.5\t[k#v]\t{(a),(b)}\t(7,x)\n2\n")
    schema = {"type": "record", "name": "Own", "fields": [{"name": "n", "type": ["long", "null"]}]}
    hil.pig(f"""
        a = LOAD 'in.tsv' AS (n:int, f:float, m:map[], b:{{(tag:chararray)}}, t:(x:long, raw));
        STORE a INTO 'avro' USING AvroStorage('Thing');
        STORE a INTO 'parquet' USING org.apache.parquet.pig.ParquetStorer();
        n = FOREACH a GENERATE n AS other;
        STORE n INTO 'own' USING org.apache.pig.piggybank.storage.avro.AvroStorage('schema', '{json.dumps(schema)}');
    """)
    first = {"n": 1, "f": 0.5, "m": {"k": "v"}, "b": ["a", "b"], "t": {"x": 7, "raw": b"x"}}
    rows = [first, dict.fromkeys(first) | {"n": 2}]
    avro = fastavro.reader(io.BytesIO((hil.folder / "avro/part-m-00000.avro").read_bytes()))
    assert (list(avro), avro.writer_schema["name"]) == (rows, "Thing")
    table = pq.read_table(hil.folder / "parquet")
    assert (table.to_pylist(maps_as_pydicts="strict"), table.schema.field("n").type) == (rows, pa.int32())
    own = fastavro.reader(io.BytesIO((hil.folder / "own/part-m-00000.avro").read_bytes()))
    assert (list(own), own.writer_schema) == ([{"n": 1}, {"n": 2}], schema)


def test_what_a_workbook_lacks_draws_a_warning(hil):
    book = openpyxl.Workbook()
    for row in [["born", "id", "full"], [dt.date(1850, 3, 1), 1234567890123456789, "=A2"]]:
        book.active.append(row)
    book.save(hil.folder / "in.xlsx")
    hil.write("t.hil", "load t from 'in.xlsx'; select born from t;")
    ran = hil.command("run", "t.hil")
    assert ran.stdout == "born\n1850-03-01\n"
    assert "no saved result" in ran.stderr and "over 15 digits" in ran.stderr


def test_a_long_id_is_not_rounded_by_a_fraction_in_another_file(hil):
    for number, value in enumerate([9007199254740993, 1.5]):
        pq.write_table(pa.table({"id": [value]}), hil.folder / f"{number}.parquet")
    assert hil.run("load t from '*.parquet'; dump t;") == "id\n9007199254740993\n1.5\n"


def test_a_mistyped_call_shows_no_password(hil):
    hil.command("run", "t.hil", "--input", "postgres://steward:s3cr@t@127.0.0.1/crm", status=2)
    hil.command("dedup", "host=127.0.0.1 password=s3cr@t", status=1)
