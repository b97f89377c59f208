"""Has Hadoop and Hive write the files in storage/tests/hadoop. Start it with `run --fixtures`.

There is no zstd SequenceFile, as that codec needs Hadoop's native library.
Sync markers are random, so every run gives other bytes.
"""

import math
import tempfile
from pathlib import Path

from services import HERE, Hdfs, Hive, Oracle

OUT = HERE.parents[1] / "storage/tests/hadoop"

EDGES = {
    "int-long": ("IntWritable", "LongWritable", [(0, 0), (-1, 1), (2**31 - 1, 2**63 - 1), (-(2**31), -(2**63))]),
    "vint-vlong": (
        "VIntWritable",
        "VLongWritable",
        [(0, 0), (127, 128), (-112, -113), (256, -257), (2**31 - 1, 2**63 - 1), (-(2**31), -(2**63))],
    ),
    "float-double": (
        "FloatWritable",
        "DoubleWritable",
        [(0.0, -0.0), (1.5, -2.25), (0.1, 1e300), (math.inf, -math.inf), (math.nan, math.nan)],
    ),
    "boolean-byte": ("BooleanWritable", "ByteWritable", [(True, 0), (False, -1), (True, 127), (False, -128)]),
    "null-bytes": ("NullWritable", "BytesWritable", [(None, b""), (None, b"abc"), (None, b"\x00\xff\x80")]),
    "short-text": ("ShortWritable", "Text", [(0, ""), (-1, "a\tb\nc"), (32767, "é😀"), (-32768, "x" * 200)]),
}

# A column's name, its type, and its cells. The fifth row is all null.
COLUMNS = [
    ("bo", "boolean", ["true", "false", "true", "false"]),
    ("ti", "tinyint", ["1", "-128", "127", "0"]),
    ("sm", "smallint", ["2", "-32768", "32767", "0"]),
    ("i", "int", ["3", "-2147483648", "2147483647", "0"]),
    ("bi", "bigint", ["4", "'-9223372036854775808'", "9223372036854775807", "0"]),
    ("fl", "float", ["1.5", "-0.25", "0.1", "0"]),
    ("db", "double", ["2.25", "-1e-5", "1e300", "0"]),
    ("de", "decimal(10,2)", ["12.34", "-0.05", "99999999.99", "100"]),
    ("st", "string", ["'Ada é'", "''", "'a,b 😀'", "'NULL'"]),
    ("vc", "varchar(10)", ["'short'", "''", "'ten chars!'", "'é'"]),
    ("ch", "char(5)", ["'ab'", "''", "'abcde'", "'é'"]),
    # LazyBinaryColumnarSerDe cannot write an empty binary.
    ("bn", "binary", ["unhex('00ff80')", "unhex('bf')", "'abc'", "unhex('01')"]),
    ("da", "date", ["'2024-02-29'", "'1969-12-31'", "'9999-12-31'", "'1970-01-01'"]),
    (
        "ts",
        "timestamp",
        [
            "'2024-02-29 12:34:56.789'",
            "'1960-06-15 01:02:03.123456789'",
            "'2100-01-01 00:00:00.000001'",
            "'1970-01-01 00:00:00'",
        ],
    ),
    (
        "ar",
        "array<string>",
        ["array('x', 'y')", "array('', NULL, 'z')", "array_remove(array('x'), 'x')", "array(NULL, 'w')"],
    ),
    ("ma", "map<string,int>", ["map('k', 1, 'l', 2)", "map('m', NULL, 'n', -1)", "map('', 0)", "map('o', 300)"]),
    (
        "sr",
        "struct<a:int,b:string>",
        [
            "named_struct('a', 1, 'b', 'one')",
            "named_struct('a', int(NULL), 'b', '')",
            "named_struct('a', -300, 'b', string(NULL))",
            "named_struct('a', int(NULL), 'b', string(NULL))",
        ],
    ),
]

COLUMNAR = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.columnar.{}' STORED AS RCFILE"
FORMATS = {
    "types.txt": "STORED AS TEXTFILE",
    "types-text.rc": COLUMNAR.format("ColumnarSerDe"),
    "types-binary.rc": COLUMNAR.format("LazyBinaryColumnarSerDe"),
    "types.orc": "STORED AS ORC TBLPROPERTIES ('orc.compress' = 'ZLIB')",
}


def write_plain(oracle):
    pairs = [(f"k{i}", f"name {i} é") for i in range(300)]
    for compression in ["none", "record", "block"]:
        oracle.write_seq(OUT / f"text-{compression}.seq", "Text", "Text", pairs, compression, sync_every=100)
    for codec in ["gzip", "bzip2", "snappy", "lz4"]:
        oracle.write_seq(OUT / f"block-{codec}.seq", "Text", "Text", pairs, "block", codec, sync_every=100)
    for name, contents in EDGES.items():
        oracle.write_seq(OUT / f"{name}.seq", *contents)
    rows = [(str(i), f"name {i} é", "x" if i % 3 else None) for i in range(300)]
    for name, codec in [("text", None), ("text-default", "default"), ("text-snappy", "snappy")]:
        oracle.write_rc(OUT / f"{name}.rc", rows, codec, group_rows=100)


def cell_of_row(kind, cells):
    cases = (cell if "<" in kind else f"CAST({cell} AS {kind})" for cell in cells)
    return "CASE n " + " ".join(f"WHEN {n} THEN {case}" for n, case in enumerate(cases)) + " END"


def write_types(hdfs, hive):
    hdfs.put(b"0\n1\n2\n3\n4\n", "/numbers/all")
    hive.sql("CREATE EXTERNAL TABLE numbers (n int) LOCATION '/numbers'")
    hive.sql("SET hive.vectorized.execution.enabled=false")
    hive.sql("SET hive.cbo.enable=false")
    schema = ", ".join(f"{name} {kind}" for name, kind, _ in COLUMNS)
    select = ", ".join(cell_of_row(kind, cells) for _, kind, cells in COLUMNS)
    for number, (name, stored) in enumerate(FORMATS.items()):
        hive.sql(f"CREATE EXTERNAL TABLE t{number} ({schema}) {stored}")
        hive.sql(f"INSERT INTO t{number} SELECT {select} FROM numbers")
        [path] = hdfs.ls(f"/warehouse/t{number}")
        (OUT / name).write_bytes(hdfs.get(path))


if __name__ == "__main__":
    OUT.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        with Oracle(Path(scratch, "oracle")) as oracle:
            write_plain(oracle)
        with Hdfs(Path(scratch, "hdfs")) as hdfs, Hive(Path(scratch, "hive"), hdfs) as hive:
            write_types(hdfs, hive)
