"""The tools that ask about rules and results, and the server."""

import json
import urllib.error
import urllib.request
from pathlib import Path

import hil
import pandas as pd
import pytest


def test_check_gives_mistakes_as_an_answer(people, rules):
    checked = hil.check(rules, {"people": people})
    assert (checked["errors"], len(checked["links"])) == ([], 1)
    [error] = hil.check(rules.replace("a.email =", "a.mail ="), {"people": people})["errors"]
    assert "`mail`" in error["text"] and error["line"] == 3


def test_rules_as_text_read_files_from_the_working_folder(people, rules):
    people.to_csv("people.csv", index=False)
    [file] = hil.test(rules + "expect same('people:1', 'people:3'); expect same('people:1', 'people:2');")["files"]
    assert (file["met"], len(file["unmet"])) == (1, 1)


def test_fmt_gives_text_and_leaves_a_file():
    Path("a.hil").write_text("SELECT   1 AS x;")
    assert hil.fmt("a.hil") == hil.fmt("SELECT   1 AS x;") == "select 1 as x;\n"
    assert Path("a.hil").read_text() == "SELECT   1 AS x;"
    with pytest.raises(hil.InputError, match="expected a value"):
        hil.fmt("select ;")


def test_explain_says_what_the_command_does(people, rules, command):
    people.assign(id=["-1", "2", "3"]).to_csv("people.csv", index=False)
    Path("rules.hil").write_text(rules)
    expected = json.loads(command("explain", "--json", "rules.hil", "people:-1", "people:3").stdout)
    assert hil.explain("rules.hil", -1, ("people", 3)) == expected
    with pytest.raises(hil.InputError, match="9"):
        hil.explain(rules, 9)


def test_learned_rules_are_explained_on_their_frame(people):
    result = hil.dedup(people, key="id")
    [story] = hil.explain(result.rules, 1, inputs={"input": people})["entities"]
    assert "Ada Quil" in json.dumps(story)


def test_eval_scores_a_result_against_a_frame(people, rules):
    result = hil.run(rules, {"people": people})
    scores = hil.eval(result, pd.DataFrame({"id": [1, 2, 3], "entity": "a"}), rules=rules, inputs={"people": people})
    assert scores["pairwise"] == {"precision": 1.0, "recall": pytest.approx(1 / 3), "f1": pytest.approx(0.5)}
    assert scores["mistakes"]["misses"]["entities_by_stage"] == {"blocking": 1}
    with pytest.warns(hil.HilWarning, match="1 record of the clusters not in the truth"):
        hil.eval(result.clusters, pd.DataFrame({"id": [1, 3], "entity": "a"}))


def test_folders_are_compared_and_audited(customers, command):
    hil.dedup(customers / "crm.csv", output="old")
    hil.dedup(customers / "crm.csv", output="new", threshold=0.9999)
    assert hil.diff("old", Path("new")) == json.loads(command("diff", "--json", "old", "new").stdout)
    with pytest.raises(hil.InputError, match="has no audit.csv"):
        hil.audit("old")
    assert hil.audit("old", size=10)["precision"]["estimate"] is None
    assert len(pd.read_csv("old/audit.csv")) == 10
    with pytest.raises(hil.InputError, match="expected a whole number"):
        hil.audit("old", size=0)


def test_a_store_is_served_until_the_with_ends(people, rules):
    hil.Store.create("store", rules, {"people": people}).close()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with hil.serve("store") as server, direct.open(f"{server.url}/health") as answer:
        assert answer.status == 200
    with pytest.raises(urllib.error.URLError):
        direct.open(f"{server.url}/health")
    hil.Store("store").close()
    with pytest.raises(hil.InputError, match="there is no store here"):
        hil.serve(".")


def test_a_file_named_like_the_package_is_not_run(people, rules):
    Path("hil.py").write_text("raise SystemExit('shadowed')")
    assert hil.check(rules, {"people": people})["errors"] == []
