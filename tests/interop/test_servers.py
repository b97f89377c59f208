"""PostgreSQL and MongoDB."""

import datetime as dt
import json
import os
import random
import subprocess
import sys

import bson
import pytest

NAME = 'x"); DROP TABLE people; --'


@pytest.fixture(params=["postgres", "mongo"])
def server(request):
    return request.getfixturevalue(request.param)


def rows_of(hil, server, options="table: 'people'"):
    rows = json.loads(hil.run(f"load t from '{server.url}' with ({options}); store t into '-' with (format: json);"))
    return sorted(
        ({name: own for name, own in row.items() if name != "_id"} for row in rows), key=lambda row: row["id"]
    )


def storing(hil, url, rows, options=""):
    hil.write("in.json", json.dumps(rows))
    return f"load People from 'in.json'; store People into '{url}' {options and f'with ({options})'};"


def test_what_is_written_reads_back(hil, server):
    chance = random.Random(1)

    def text():
        return chance.choice("$aé\\") + "".join(chance.choices("'\",;\\.N\r\n\t{}🙂 ", k=chance.randrange(6)))

    makers = {
        NAME: text,
        "$a.b": lambda: chance.getrandbits(64) - 2**63,
        "share": lambda: chance.random() * 10.0 ** chance.randint(-30, 10),
        "known": lambda: chance.random() < 0.5,
        "homes": lambda: [{"city": text()} for _ in range(chance.randrange(3))],
    }
    rows = [
        {"id": number} | {name: make() if chance.random() < 0.8 else None for name, make in makers.items()}
        for number in range(500)
    ]
    hil.run(storing(hil, server.url, rows))
    assert rows_of(hil, server) == rows


def test_rows_are_replaced_appended_and_upserted(hil, server):
    hil.run(storing(hil, server.url, [{"id": 9, "other": 1}]))
    hil.run(storing(hil, server.url, [{"id": 1, "name": "Ada", "city": "Bath"}]))
    hil.run(storing(hil, server.url + "?mode=append", [{"id": 2, "name": "Ben", "city": "York"}]))
    hil.run(storing(hil, server.url, [{"id": 2, "name": "Bea"}, {"id": 3, "name": "Cy"}], "mode: upsert, key: id"))
    expected = [(1, "Ada", "Bath"), (2, "Bea", "York"), (3, "Cy", None)]
    assert [(row["id"], row["name"], row["city"]) for row in rows_of(hil, server)] == expected
    assert "rows 1 and 2 have the same key" in hil.error(
        storing(hil, server.url, [{"id": 1}] * 2, "mode: upsert, key: id")
    )
    assert "an upsert needs a key" in hil.error(storing(hil, server.url, [{"id": 1}], "mode: upsert"))
    assert "`table:` can name 'people'" in hil.error(f"load t from '{server.url}?table=nobody'; dump t;")


@pytest.mark.parametrize("mode", ["replace", "append", "upsert"])
def test_a_lost_connection_leaves_the_table_as_it_was(hil, server, failing_line, mode):
    before = [{"id": 1, "note": "before"}]
    hil.run(storing(hil, server.url, before))
    rows = [{"id": number, "note": "x" * 100} for number in range(2, 40_000)]
    error = hil.error(storing(hil, failing_line(server, 3_000_000), rows, f"mode: {mode}, key: id"))
    assert "internal error" not in error and rows_of(hil, server) == before


def test_a_run_that_fails_later_changes_nothing(hil, server):
    before = [{"id": 1}]
    hil.run(storing(hil, server.url, before))
    hil.error(storing(hil, server.url, [{"id": 2, "note": "\x01"}]) + "store People into 'out.xml';")
    assert rows_of(hil, server) == before


def test_dedup_keeps_the_password_out_of_its_files(hil, server):
    names = ["Ada Quill", "Ada Quill", "Ben Okafor"]
    rows = [{"id": key, "name": name, "email": f"{name[:3]}@example.com"} for key, name in enumerate(names)]
    hil.run(storing(hil, server.url, rows))
    hil.command(
        "dedup", server.url + "?table=people", "--golden", server.url + "?table=golden", "--json", "--key", "id"
    )
    assert len(rows_of(hil, server, "table: 'golden'")) == 2
    files = {path: path.read_bytes() for path in (hil.folder / "hil-out").iterdir()}
    assert not any(b"cr@t" in content for content in files.values())
    hil.command("run", "hil-out/rules.hil", status=1)
    hil.command("run", "hil-out/rules.hil", PGPASSWORD="s3/cr@t?word", MONGODB_PASSWORD="s3/cr@t?word")
    assert files == {path: path.read_bytes() for path in files}
    assert "uthentication failed" in hil.error(f"load t from '{server.url.replace('word', 'wrong')}'; dump t;")


def test_postgres_checks_certificates_when_asked(hil, postgres):
    def script(parameters):
        query = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        return f"load t from '{postgres.url}?{parameters}' with (query: '{query}'); dump t;"

    assert hil.run(script(f"sslmode=verify-full&sslrootcert={postgres.folder}/ca.crt")) == "ssl\ntrue\n"
    assert hil.run(script("sslmode=require")) == "ssl\ntrue\n"
    assert hil.run(script("sslmode=disable")) == "ssl\nfalse\n"
    assert "certificate" in hil.error(script(f"sslmode=verify-full&sslrootcert={postgres.folder}/other.crt"))


def test_mongo_checks_certificates(hil, mongo):
    mongo.db.people.insert_one({"_id": 1})
    script = f"load t from '{mongo.url}.people?tls=true&tlsCAFile={mongo.folder}/ca.crt'; dump t;"
    assert hil.run(script) == "_id\n1\n"
    assert "certificate" in hil.error(script.replace("ca.crt", "other.crt"))


def test_postgres_types_lose_nothing(hil, postgres):
    columns = {
        "id": ("numeric", "123456789012345678901234567890.10", "123456789012345678901234567890.10"),
        "share": ("real", "0.1", 0.1),
        "missing": ("float8", "NaN", None),
        "seen": ("timestamptz", "2024-01-01 00:30+01", "2023-12-31T23:30:00"),
        "until": ("date", "infinity", "infinity"),
        "tags": ("text[]", '{"a\\"b",NULL}', ['a"b', None]),
        "more": ("jsonb", '{"n": 12345678901234567890}', {"n": "12345678901234567890"}),
        "key": ("uuid", "00000000-0000-0000-0000-000000000007", "00000000-0000-0000-0000-000000000007"),
    }
    selected = ", ".join(f"'{text}'::{kind} AS {name}" for name, (kind, text, _) in columns.items())
    postgres.sql(f"CREATE TABLE people AS SELECT {selected}")
    expected = [{name: value for name, (_, _, value) in columns.items()}]
    assert rows_of(hil, postgres) == expected
    hil.run(f"load People from '{postgres.url}'; store People into '{postgres.url}';")
    assert rows_of(hil, postgres) == expected
    assert postgres.sql("SELECT tags FROM people").fetchall() == [(['a"b', None],)]


def test_postgres_keeps_a_table_that_fits_and_guesses_no_date(hil, postgres):
    postgres.sql("CREATE TABLE people (id int PRIMARY KEY, born_on date, added date DEFAULT '2020-01-02')")
    postgres.sql("ALTER TABLE people ADD visits date[], ADD seen timestamp")
    postgres.sql("CREATE VIEW later AS SELECT * FROM people")
    hil.run(storing(hil, postgres.url, [{"id": 1, "Born On": "2001-02-03"}]))
    hil.run(storing(hil, postgres.url, [{"id": 1, "Born On": "2001-02-04"}], "mode: upsert"))
    assert "date(…)" in hil.error(storing(hil, postgres.url, [{"id": 1, "born_on": "03/04/05"}]))
    for cells in [{"born_on": "030420"}, {"visits": ["03/04/2024"]}, {"seen": "2024-03-04T23:30:00-05:00"}]:
        assert "date(…)" in hil.error(storing(hil, postgres.url, [{"id": 1} | cells]))
    assert "no column `x`" in hil.error(storing(hil, postgres.url, [{"id": 2, "x": 1}], "mode: append"))
    assert "63 bytes" in hil.error(storing(hil, postgres.url, [{"n" * 64: 1}], "table: 'wide'"))
    hil.error(f"load t from '{postgres.url}' with (query: 'DELETE FROM people RETURNING id'); dump t;")
    assert postgres.sql("SELECT * FROM later").fetchall() == [(1, dt.date(2001, 2, 4), dt.date(2020, 1, 2), None, None)]


# A child's peak memory starts at its parent's, so the binary's parent is this small process rather than pytest.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def test_a_million_rows_go_to_postgres_and_back_in_bounded_memory(hil, postgres):
    with (hil.folder / "in.csv").open("w") as file:
        file.write("id,name,note\n")
        file.writelines(f"{key:07},name {key % 9973},{f'note {key} ' * 20}\n" for key in range(1_000_000))
    hil.write("there.hil", f"load t from 'in.csv'; store t into '{postgres.url}' with (key: id);")
    hil.write("back.hil", f"load t from '{postgres.url}'; store t into 'out.csv';")
    for script in ["there.hil", "back.hil"]:
        binary = os.path.abspath(os.environ["HIL"])
        command = [sys.executable, "-IS", "-c", PEAK, binary, "run", "--quiet", "--memory", "250MB", script]
        assert (
            int(subprocess.check_output(command, cwd=hil.folder)) * (1 if sys.platform == "darwin" else 1024)
            < 250_000_000
        )
    subprocess.run(["cmp", "in.csv", "out.csv"], cwd=hil.folder, check=True)


def test_mongo_documents_keep_their_ids_and_types(hil, mongo):
    key, seen = bson.ObjectId(), dt.datetime.fromisoformat("2024-02-29T01:02:03")
    first = {
        "_id": key,
        "id": 1,
        "seen": seen,
        "price": bson.Decimal128("1.50"),
        "tags": ["a"],
        "home": {"city": "Bath"},
    }
    mongo.db.people.insert_many([first, {"id": 2, "tags": "b"}])
    assert hil.run(f"load t from '{mongo.url}.people'; select seen, price, tags from t;") == (
        'seen,price,tags\n2024-02-29T01:02:03,1.50,"[""a""]"\n,,"[""b""]"\n'
    )
    hil.run(f"""
        load t from '{mongo.url}.people' with (query: '{{"home.city": "Bath"}}');
        store (select `_id`, 5 as id, seen from t) into '{mongo.url}.people' with (mode: upsert);
    """)
    assert mongo.db.people.find_one(key) == first | {"id": 5}
    assert "type string here, and number" in hil.error(storing(hil, mongo.url, [{"id": "5"}], "mode: upsert, key: id"))
    assert mongo.db.list_collection_names() == ["people"]


def test_pig_reaches_mongo_by_its_usual_classes(hil, mongo):
    hil.write("in.tsv", "1\tAda\t[k#v]\n2\tBen\n")
    assert (
        hil.pig(f"""
        a = LOAD 'in.tsv' AS (id:int, name, more:map[]);
        STORE a INTO '{mongo.url}.people' USING com.mongodb.hadoop.pig.MongoStorage();
        b = FOREACH (FILTER a BY id == 2) GENERATE id, 'Bea' AS name;
        STORE b INTO '{mongo.url}.people' USING MongoStorage('update [id]');
        typed = LOAD '{mongo.url}.people' USING com.mongodb.hadoop.pig.MongoLoader('name:chararray, id:long, lost:int');
        DUMP typed;
        whole = LOAD '{mongo.url}.people' USING MongoLoader();
        inner_values = FOREACH whole GENERATE document#'id', document#'more'#'k';
        DUMP inner_values;
    """)
        == "(Ada,1,)\n(Bea,2,)\n(1,v)\n(2,)\n"
    )
    assert mongo.db.people.find_one({"id": 1}, {"_id": False}) == {"id": 1, "name": "Ada", "more": {"k": "v"}}


def test_pig_reaches_postgres(hil, postgres):
    hil.write("in.tsv", "1\t2024-02-29T01:02:03Z\n")
    assert (
        hil.pig(f"""
        a = LOAD 'in.tsv' AS (id:int, seen:datetime);
        STORE a INTO '{postgres.url}?table=people';
        b = LOAD '{postgres.url}' USING HilStorage('query: "SELECT id + 1 AS next, seen FROM people"');
        DESCRIBE b;
        DUMP b;
    """)
        == "b: {next: long,seen: datetime}\n(2,2024-02-29T01:02:03.000Z)\n"
    )
