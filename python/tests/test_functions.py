import hil
import pandas as pd
import pytest

ROWS = pd.DataFrame({"id": [1, 1, 2], "n": ["3", "4", None], "word": ["b", "a", None]})


def column(expression, *functions):
    result = hil.run(f"select {expression} as c from t", inputs={"t": ROWS}, functions=functions)
    return [
        None if cell is pd.NA or (isinstance(cell, float) and pd.isna(cell)) else cell for cell in result.dumps[0]["c"]
    ]


def test_a_measure_links_records(people):
    @hil.measure
    def same_initials(a, b):
        return [word[0] for word in a.split()] == [word[0] for word in b.split()]

    rules = "create link L from p a, p b match using r: same_initials(a.name, b.name) > 0; create entity E from L"
    links = hil.run(rules, inputs={"p": people}, functions=[same_initials]).links
    assert links[["left_key", "right_key"]].values.tolist() == [["1", "3"]]
    assert same_initials("Ada Quill", "Al Quo")


def test_annotations_give_the_types_and_nulls_are_not_passed():
    @hil.measure
    def twice(n: "int") -> int | None:
        return n * 2 if n > 3 else None

    @hil.measure
    def count(words: list[str], step: int = 10) -> float:
        return len(words) * step

    assert column("twice(t.n)", twice) == [None, 8, None]
    assert column("count(['a', 'b'])", count) == [20, 20, 20]
    assert column("len(t.word)", hil.measure(len)) == [1, 1, None]


def test_a_resolver_gets_the_candidates_in_order():
    @hil.resolver
    def total(values: list[int]):
        return sum(values)

    golden = hil.fuse(ROWS, by="id", resolve={"n": total, "word": hil.resolver("+".join, name="plus")}).golden
    assert golden.iloc[0].tolist() == [1, 7, "b+a"]
    assert golden.iloc[1].isna().tolist() == [False, True, True]


def test_an_exception_is_the_cause_of_the_error():
    with pytest.raises(hil.InputError, match="`broken` failed: ZeroDivisionError") as raised:
        column("broken(t.word)", hil.measure(lambda word: 1 / 0, name="broken"))
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_a_result_of_another_type_is_an_error():
    with pytest.raises(hil.InputError, match="gave 'b' in place of a float"):
        column("same(t.word)", hil.measure(lambda word: word, name="same"))


def test_what_rules_could_not_call_is_refused():
    def of_dict(record: dict):
        return 0

    with pytest.raises(TypeError, match="`name=`"):
        hil.measure(lambda a, b: 0)
    with pytest.raises(TypeError, match="`of_dict` is annotated"):
        hil.measure(of_dict)
    with pytest.raises(TypeError, match="must take one list"):
        hil.resolver(lambda a, b: 0, name="pair")
    with pytest.raises(TypeError, match="hil.measure"):
        column("1", len)
