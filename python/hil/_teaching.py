"""Having a function answer the questions of `dedup` and `link`."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from hil import _native
from hil._errors import InputError

Record = dict[str, Any]
Teacher = Callable[[Record, Record], bool | None]

# A source and a key.
Name = tuple[str, str]
Answer = tuple[Name, Name, bool]

# The rules are learned again after so many answers. Among few records one answer settles much, so there it is sooner.
ROUND = 10
RECORDS_FOR_AN_ANSWER = 20


def taught(run: Callable[[list[Answer]], _native.Outcome], teach: Teacher, most: int, saves: bool) -> _native.Outcome:
    """`run` takes all answers so far. If it `saves` them, it is called once more when `teach` fails."""
    if not callable(teach):
        raise TypeError(f"`teach` must be a function of two records, and not {type(teach).__name__}")
    if operator.index(most) < 0:
        raise InputError(f"`questions` is {most}, and must be 0 or more")
    answers: list[Answer] = []
    asked: set[tuple[Name, Name]] = set()
    outcome, is_over = run(answers), False
    while not is_over:
        learned, is_over = len(answers), True
        try:
            for pair, records in _round(outcome, asked, most - len(asked)):
                asked.add(pair)
                same, is_over = _checked(teach(*records)), False
                answers += [] if same is None else [(*pair, same)]
        except StopIteration:
            is_over = True
        except BaseException:
            if saves and len(answers) > learned:
                run(answers)
            raise
        if len(answers) > learned:
            outcome = run(answers)
    return outcome


def _round(
    outcome: _native.Outcome, asked: set[tuple[Name, Name]], most: int
) -> Iterator[tuple[tuple[Name, Name], list[Record]]]:
    """The next questions, each with its two records as they were written."""
    import pyarrow as pa
    import pyarrow.compute as pc

    questions, clusters = outcome.table("questions"), outcome.table("clusters")
    if questions is None or clusters is None:
        return
    size = min(most, ROUND, max(1, clusters.num_rows // RECORDS_FOR_AN_ANSWER))
    rows = questions.to_arrow().to_pylist()
    pairs = [((row["left_source"], row["left_key"]), (row["right_source"], row["right_key"])) for row in rows]
    pairs = [pair for pair in pairs if pair not in asked][:size]
    table = clusters.to_arrow().drop_columns("entity_id")
    keys = pa.array([key for pair in pairs for _, key in pair], table.schema.field("_key").type)
    records = {(row["_source"], row["_key"]): row for row in table.filter(pc.is_in(table["_key"], keys)).to_pylist()}
    for pair in pairs:
        yield pair, [dict(records[name]) for name in pair]


def _checked(answer: Any) -> bool | None:
    """Text is refused, since `"no"` would count as true."""
    if answer is None:
        return None
    if isinstance(answer, str) or answer not in (True, False):
        raise TypeError(f"`teach` must return True, False or None, and not {answer!r}")
    return bool(answer)
