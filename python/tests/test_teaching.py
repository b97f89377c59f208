import hil
import pandas as pd
import pytest


@pytest.fixture
def sources(customers):
    return {name: pd.read_csv(customers / f"{name}.csv", dtype=str) for name in ["crm", "billing"]}


@pytest.fixture
def knows(customers):
    truth = pd.read_csv(customers / "truth.csv", dtype=str).set_index("id")["entity"]

    def same(left, right):
        same.asked.append((left, right))
        return truth[f"{left['_source']}:{left['_key']}"] == truth[f"{right['_source']}:{right['_key']}"]

    same.asked = []
    return same


def entity_ids(result):
    return result.clusters.set_index(["_source", "_key"])["entity_id"]


def test_a_function_answers_the_questions(sources, knows, folder):
    first = hil.dedup(sources).questions.iloc[0]
    result = hil.dedup(sources, teach=knows, questions=25)
    asked = list(knows.asked)
    names = [tuple((record["_source"], record["_key"]) for record in pair) for pair in asked]
    assert len(set(names)) == len(names) == 25
    assert names[0] == ((first.left_source, first.left_key), (first.right_source, first.right_key))
    assert all(record["name"] or record["Surname"] for pair in asked for record in pair)
    ids = entity_ids(result)
    assert [ids[left] == ids[right] for left, right in names] == [knows(*pair) for pair in asked]
    assert "and 25 answers" in result.rules
    assert entity_ids(hil.run(result.rules, sources)).equals(ids)
    assert list(folder.iterdir()) == []


def test_answers_are_saved_even_if_the_function_fails(sources, knows):
    def tires(left, right):
        if len(knows.asked) == 3:
            raise KeyboardInterrupt
        return knows(left, right)

    with pytest.raises(KeyboardInterrupt):
        hil.link({"crm": sources["crm"]}, {"billing": sources["billing"]}, teach=tires, output="out")
    assert len(pd.read_csv("out/decisions.csv")) == 3


def test_it_may_skip_or_stop(sources):
    answers = iter([None, None, False])
    assert "and 1 answer," in hil.dedup(sources, teach=lambda left, right: next(answers)).rules


def test_text_is_no_answer(sources):
    with pytest.raises(TypeError, match="must return True, False or None"):
        hil.dedup(sources, teach=lambda left, right: "no")
