import html
import re
from pathlib import Path

import hil
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

TABLES = ["golden", "clusters", "links", "review", "lineage", "questions", "values"]


def written(name):
    return pd.read_csv(f"hil-out/{name}.csv", dtype=str, keep_default_na=False)


def groups(clusters):
    return sorted(sorted(map(str, keys)) for _, keys in clusters.groupby("entity_id")["_key"])


def test_a_frame_of_text_gives_the_tables_of_the_command(customers, command):
    command("dedup", customers / "crm.csv")
    result = hil.dedup({"crm": pd.read_csv(customers / "crm.csv", dtype=str)})
    assert len(result.golden) < len(result.clusters)
    for name in TABLES:
        ours, theirs = result[name].astype(object).where(result[name].notna(), ""), written(name)
        assert list(ours.columns) == list(theirs.columns)
        for column in theirs:
            convert = float if column == "score" else str
            assert list(map(convert, ours[column])) == list(map(convert, theirs[column])), (name, column)


@pytest.mark.parametrize(
    ("read", "kind"),
    [
        (pd.read_csv, pd.DataFrame),
        (lambda path: pd.read_csv(path, parse_dates=["born", "modified"]), pd.DataFrame),
        (lambda path: pd.read_csv(path, dtype="category", index_col="id"), pd.DataFrame),
        (lambda path: pd.read_csv(path, dtype_backend="pyarrow"), pd.DataFrame),
        (lambda path: pl.read_csv(path, try_parse_dates=True), pl.DataFrame),
        (pl.scan_csv, pl.DataFrame),
        (pyarrow.csv.read_csv, pa.Table),
        (pyarrow.csv.open_csv, pa.Table),
        (str, pa.Table),
        (Path, pa.Table),
    ],
)
def test_every_kind_of_input_gives_the_entities_of_the_command_in_its_own_kind(customers, command, read, kind):
    command("dedup", customers / "crm.csv")
    result = hil.dedup(read(customers / "crm.csv"), key="id")
    assert [type(result[name]) for name in TABLES] == [kind] * len(TABLES)
    assert groups(pa.table(result.clusters).to_pandas()) == groups(written("clusters"))


def test_link_takes_a_frame_and_a_path(customers, command):
    command("link", customers / "crm.csv", customers / "billing.csv")
    result = hil.link(pd.read_csv(customers / "crm.csv", dtype=str), customers / "billing.csv")
    assert set(result.clusters["_source"]) == {"a", "billing"}
    assert groups(result.clusters) == groups(written("clusters"))


def test_nothing_is_written_unless_asked(people, folder):
    hil.dedup(people)
    assert list(folder.iterdir()) == []


def test_learned_rules_give_the_same_tables_again(customers):
    frame = pd.read_csv(customers / "crm.csv")
    learned = hil.dedup(frame)
    again = hil.run(learned.rules, inputs={"input": frame})
    for name in TABLES:
        pd.testing.assert_frame_equal(again[name], learned[name])


@pytest.mark.parametrize("keyed", [True, False])
def test_an_output_folder_runs_on_its_own_and_its_decisions_are_obeyed(people, command, keyed):
    frame = people if keyed else people.drop(columns="id")
    assert len(hil.dedup({"../crm": frame}, output="hil-out").golden) == 2
    assert [path.name for path in Path().iterdir()] == ["hil-out"]
    golden = Path("hil-out/golden.csv").read_bytes()
    assert "checksum" not in command("run", "hil-out/rules.hil").stderr
    assert Path("hil-out/golden.csv").read_bytes() == golden

    with open("hil-out/decisions.csv", "a") as decisions:
        decisions.write("../crm,1,../crm,3,no\n")
    assert len(hil.dedup({"../crm": frame}, output="hil-out").golden) == 3
    assert len(hil.run("hil-out/rules.hil").golden) == 3


def test_fuse_settles_each_column_as_told():
    shop = pl.DataFrame({"id": [1, 2], "name": ["Ann", "Wei Chen"], "city": ["Hull", None]})
    depot = pd.DataFrame({"id": [1, 2], "name": ["Annabel", "Wei"], "city": ["York", "Bath"]})
    result = hil.fuse({"shop": shop, "depot": depot}, by="id", resolve={"name": "longest", "*": ["choose(shop)"]})
    assert result.golden.rows() == [(1, "Annabel", "Hull"), (2, "Wei Chen", "Bath")]
    assert result.lineage["source"].to_list() == ["depot", "shop", "shop", "depot"]
    assert (result.clusters, result.links, result.review) == (None, None, None)
    assert hil.run(result.rules, inputs={"shop": shop, "depot": depot}).golden.equals(result.golden)


def test_run_derives_the_five_tables_from_the_entity(people, rules):
    result = hil.run(rules, inputs={"people": people})
    assert result.golden.to_dict("list") == {"entity_id": [1, 2], "name": ["Ada Quill", "Ben Ostrow"]}
    assert list(result.clusters.columns) == ["entity_id", "_source", "_key", "id", "name", "email"]
    assert groups(result.clusters) == [["1", "3"], ["2"]]
    assert result.links[["left_key", "right_key", "rule"]].values.tolist() == [["1", "3", "mail"]]
    assert list(result.review.columns) == list(result.links.columns) and result.review.empty
    assert result.lineage["key"].tolist() == ["1", "2"]
    assert result.rules == rules


def test_run_takes_params_and_gives_dumps_and_other_relations(people):
    result = hil.run(
        "param least = '0'; insert into Late select p.id from p where p.id >= $least; select count(*) as n from Late",
        inputs={"p": people},
        params={"least": 2},
        tables="Late",
    )
    assert result["Late"]["id"].tolist() == [2, 3]
    assert result.dumps[0]["n"].tolist() == [2]
    assert list(result) == ["Late"] and result.golden is None
    with pytest.raises(KeyError, match="tables="):
        result["Early"]


def test_run_takes_a_pig_script(people):
    Path("ids.pig").write_text("A = LOAD 'n.txt' AS (n:int); B = FILTER A BY n > $least;")
    Path("n.txt").write_text("1\n2\n3\n")
    assert hil.run("ids.pig", params={"least": 1}, tables=["B"])["B"].to_pydict() == {"n": [2, 3]}


def test_a_limit_on_memory_changes_nothing(customers):
    frame = pd.read_csv(customers / "crm.csv")
    pd.testing.assert_frame_equal(hil.dedup(frame, memory="100MB", threads=1).golden, hil.dedup(frame).golden)


def test_a_notebook_shows_the_report_with_values_as_text(people):
    people.loc[[0, 2], "name"] = '"></iframe><script>alert(1)</script>'
    result = hil.dedup(people)
    shown = re.fullmatch(r'<iframe [^<>]*\bsandbox [^<>]*srcdoc="([^"<>]*)"></iframe>', result._repr_html_())
    page = html.unescape(shown[1])
    assert "&lt;script&gt;" in page and "<script" not in page
    assert page.endswith(result.report.split("<head>")[1])
    assert repr(result).startswith("<hil.Result with rows: golden 2, clusters 3, links 1")


def test_an_error_has_the_message_of_the_command(people, command):
    people.to_csv("people.csv", index=False)
    with pytest.raises(hil.InputError) as raised:
        hil.dedup(people, key="idd")
    assert f"error: {raised.value}\n" == command("dedup", "people.csv", "--key", "idd", status=1).stderr
    assert isinstance(raised.value, ValueError) and isinstance(raised.value, hil.Error)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda frame: hil.dedup(), "nothing to look for"),
        (lambda frame: hil.dedup("missing.csv"), "missing.csv"),
        (lambda frame: hil.dedup(frame, threads=0), "`threads` is 0"),
        (lambda frame: hil.dedup(frame, memory="lots"), "`memory` is `lots`"),
        (lambda frame: hil.dedup(frame, work="w"), "`work` is for"),
        (lambda frame: hil.dedup(frame, read={"nuls": "x"}), "nuls"),
        (lambda frame: hil.dedup(frame.assign(id=1), key="id"), "'1'"),
        (lambda frame: hil.link({"x": frame, "y": frame}, frame), "two sources"),
        (lambda frame: hil.fuse(frame, by="nmae"), "did you mean `name`"),
        (lambda frame: hil.fuse(frame, by=[]), "a column to fuse by"),
        (lambda frame: hil.fuse(frame, by="id", resolve={"name": "max) from x; dump (y"}), "expected"),
        (lambda frame: hil.run("select from"), "<rules>:1"),
        (lambda frame: hil.run("missing.hil"), "missing.hil"),
        (lambda frame: hil.run("dump p", inputs={"p": frame}, entity="E"), "no entity `E`"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(people, call, message):
    with pytest.raises(hil.InputError, match=re.escape(message)):
        call(people)


def test_a_warning_points_at_the_caller():
    with pytest.warns(hil.HilWarning, match="1 value") as caught:
        hil.run("select int(p.n) as n from p", inputs={"p": pd.DataFrame({"n": ["1", "x"]})})
    assert [warning.filename for warning in caught] == [__file__]


def test_fuse_takes_each_claim_as_from_its_source_column():
    claims = pd.DataFrame({"id": [1, 1], "site": ["shop", "depot"], "city": ["Hull", "York"]})
    result = hil.fuse(claims, by="id", source_column="site", resolve={"city": "longest, max"})
    assert result.lineage[["value", "source"]].values.tolist() == [["York", "depot"]]


def test_the_type_the_columns_and_the_threshold_can_be_corrected():
    names, lines = ["Mary Quill", "Mary Quil", "John Ostrow"], ["4960001", "4960001", "4961872"]
    members = pd.DataFrame({"name": names, "line": lines, "locker": ["k41a", "z77c", "k41a"]})
    options = {"type": "people", "ignore": "locker", "kind": {"line": "phone"}}
    result = hil.dedup(members, **options)
    assert groups(result.clusters) == [["1", "2"], ["3"]]
    assert "clean_phone(m.line" in result.rules and "locker:" not in result.rules
    assert len(hil.dedup(members, threshold=0.9999999, **options).golden) == 3
    with pytest.raises(hil.InputError, match="no type `animals`"):
        hil.link(members, members, type="animals")


def test_golden_values_can_be_chosen_and_ids_last(tmp_path):
    crm = pd.DataFrame({"id": ["2"], "name": ["Ada Quill"], "email": ["ada@example.org"], "city": ["Leeds"]})
    web = pd.DataFrame({"id": ["7"], "name": ["Ada Quill"], "email": ["ada@example.org"], "city": ["York"]})
    options = {"ignore": "city", "prefer": "web", "resolve": {"id": "concat('+')"}}
    first = hil.dedup({"crm": crm, "web": web}, output=tmp_path, **options)
    assert first.golden[["entity_id", "id", "city"]].values.tolist() == [[1, "2+7", "York"]]
    assert sorted(first.values.query("attribute == 'source_id'")["value"]) == ["2", "7"]

    crm.loc[1] = ["1", "Ben Ostrow", "ben@example.com", "Hull"]
    second = hil.dedup({"crm": crm, "web": web}, ids_from=tmp_path, **options)
    assert second.golden[["entity_id", "name"]].values.tolist() == [[1, "Ada Quill"], [2, "Ben Ostrow"]]
