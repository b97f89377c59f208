"""`dedup`, `link`, `lookup`, `fuse` and `run`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hil import _native
from hil._arguments import Common, Corrections, Fusion, Output, Path, Rules, Sources, Task, entries, listed
from hil._frames import Frames
from hil._functions import Function, declared
from hil._result import Result
from hil._teaching import Answer, Teacher, taught


def dedup(
    *sources: Any,
    key: str | None = None,
    type: str | None = None,
    ignore: str | Iterable[str] = (),
    kind: Mapping[str, str] | None = None,
    threshold: float | None = None,
    resolve: Mapping[str, str | Iterable[str]] | None = None,
    prefer: str | Iterable[str] = (),
    ids_from: Path | None = None,
    related: bool = False,
    teach: Teacher | None = None,
    questions: int = 100,
    read: Mapping[str, Any] | None = None,
    output: Path | None = None,
    output_format: str | None = None,
    golden: Path | None = None,
    force: bool = False,
    escape_formulas: bool = True,
    threads: int | None = None,
    memory: int | str | None = None,
    cluster: str | None = None,
    work: Path | None = None,
) -> Result:
    """Finds the duplicates within and across tables, with no rules or labels, and fuses them.

    Args:
        sources: Frames or paths. A frame is named `input`, and a file after its stem; `{"crm": frame}` gives a name.
        key: The column that identifies a record. By default a unique one named like an id, or else the row number.
        type: What the records are about, such as `"people"` or `"products"`. By default their columns decide.
        ignore: The columns that are not to be compared.
        kind: What some columns hold, such as `{"contact": "phone"}`.
        threshold: The chance of a match from which two records are linked. By default 0.5, until answers move it.
        resolve: How to settle some golden columns, such as `{"city": "vote, longest"}`. `"*"` stands for all the others.
        prefer: The sources whose values come first, the best first.
        ids_from: The output folder of an earlier run, whose entity ids are kept.
        related: Whether the result also has `related` and, for people, `households`.
        teach: A function that is given two records, as dicts, and returns whether they are the same, or `None` to skip
            them. It is asked the most useful questions, and the rules are learned again as it answers. It may raise
            `StopIteration` to end early.
        questions: How many it is asked at most.
        read: Options of `load`, such as `{"nulls": ["N/A"], "dates": "dmy"}`.
        output: A folder to write as `hil dedup -o` does, for review with `hil serve`. Its decisions are obeyed.
        output_format: The extension of that folder's tables, such as `"parquet"`. By default `"csv"`.
        golden: A file, or a database's table, to store the golden records in too.
        force: Replace the rule file in that folder even if it has been edited.
        escape_formulas: Whether, in delimited text, a cell that a spreadsheet would run has a `'` before it.
        threads: By default one for each core.
        memory: A size such as `"2GB"` to stay within, by spilling to disk. The caller's frames do not count.
        cluster: The scheduler, `df://HOST:PORT`, of a cluster to do the work.
        work: A folder that all of that cluster can write.
    """
    common = Common(escape_formulas, threads, memory, cluster, work)
    corrections = Corrections(key, type, ignore, kind, threshold, resolve, prefer, ids_from, related)
    written = Output(output, output_format, golden, force)
    return _learn(_numbered(sources), Task("dedup"), corrections, read, written, common, teach, questions)


def link(
    a: Any,
    b: Any,
    *,
    key: str | None = None,
    type: str | None = None,
    ignore: str | Iterable[str] = (),
    kind: Mapping[str, str] | None = None,
    threshold: float | None = None,
    resolve: Mapping[str, str | Iterable[str]] | None = None,
    prefer: str | Iterable[str] = (),
    ids_from: Path | None = None,
    related: bool = False,
    teach: Teacher | None = None,
    questions: int = 100,
    read: Mapping[str, Any] | None = None,
    output: Path | None = None,
    output_format: str | None = None,
    golden: Path | None = None,
    force: bool = False,
    escape_formulas: bool = True,
    threads: int | None = None,
    memory: int | str | None = None,
    cluster: str | None = None,
    work: Path | None = None,
) -> Result:
    """As `dedup`, for the pairs across two tables only. Their columns may differ. Frames are named `a` and `b`."""
    common = Common(escape_formulas, threads, memory, cluster, work)
    corrections = Corrections(key, type, ignore, kind, threshold, resolve, prefer, ids_from, related)
    written = Output(output, output_format, golden, force)
    return _learn([("a", a), ("b", b)], Task("link"), corrections, read, written, common, teach, questions)


def lookup(
    rows: Any,
    reference: Any,
    *,
    top: int | None = None,
    precision: float | None = None,
    key: str | None = None,
    type: str | None = None,
    ignore: str | Iterable[str] = (),
    kind: Mapping[str, str] | None = None,
    threshold: float | None = None,
    resolve: Mapping[str, str | Iterable[str]] | None = None,
    prefer: str | Iterable[str] = (),
    ids_from: Path | None = None,
    related: bool = False,
    teach: Teacher | None = None,
    questions: int = 100,
    read: Mapping[str, Any] | None = None,
    output: Path | None = None,
    output_format: str | None = None,
    golden: Path | None = None,
    force: bool = False,
    escape_formulas: bool = True,
    threads: int | None = None,
    memory: int | str | None = None,
    cluster: str | None = None,
    work: Path | None = None,
) -> Result:
    """Gives each of `rows` its match in a trusted list, as `result.matches`. Frames are named `rows` and `reference`.

    Args:
        top: Also give each row's best so many candidates, as `result.candidates`.
        precision: Picks the threshold at which this share of the matches is expected to be right, such as 0.95.
        key: As for `dedup`, as are the later arguments.
    """
    common, task = Common(escape_formulas, threads, memory, cluster, work), Task("lookup", top, precision)
    corrections = Corrections(key, type, ignore, kind, threshold, resolve, prefer, ids_from, related)
    sources = [("rows", rows), ("reference", reference)]
    written = Output(output, output_format, golden, force)
    return _learn(sources, task, corrections, read, written, common, teach, questions)


def fuse(
    *sources: Any,
    by: str | Sequence[str],
    source_column: str | None = None,
    resolve: Mapping[str, str | Function | Sequence[str | Function]] | None = None,
    functions: Iterable[Function] = (),
    read: Mapping[str, Any] | None = None,
    output: Path | None = None,
    escape_formulas: bool = True,
    threads: int | None = None,
    memory: int | str | None = None,
    cluster: str | None = None,
    work: Path | None = None,
) -> Result:
    """Fuses the rows that share an id into one. The result has `golden` and `lineage`.

    Args:
        sources: As for `dedup`, as are `read` and the arguments after `output`.
        by: The column, or the columns, that say which real thing a row is about.
        source_column: The column that says who claims each row.
        resolve: How to settle each column, such as `{"city": "vote, longest", "*": "trust"}`; by default `coalesce`.
            A `resolver` may stand in place of a name.
        functions: What `resolver` has made of functions that `resolve` calls by name.
        output: A file, or a database's table, to write the fused rows to as well.
    """
    chains = {str(column): listed(chain) for column, chain in entries("resolve", resolve)}
    own = declared(step for chain in chains.values() for step in chain if not isinstance(step, str))
    resolutions = [
        (column, ", ".join(getattr(step, "name", step) for step in chain)) for column, chain in chains.items()
    ]
    ids, common = [str(column) for column in listed(by)], Common(escape_formulas, threads, memory, cluster, work)
    frames, claimant = Frames(), None if source_column is None else str(source_column)
    given = Sources(_numbered(sources), read, frames)
    fusion = Fusion(ids, claimant, resolutions, output)
    return Result(_native.fuse(given, fusion, declared([*functions, *own]), common), frames)


def run(
    rules: Path,
    inputs: Mapping[str, Any] | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    param_files: Path | Iterable[Path] = (),
    outputs: Mapping[str, Path] | None = None,
    functions: Iterable[Function] = (),
    tables: str | Iterable[str] = (),
    entity: str | None = None,
    escape_formulas: bool = True,
    threads: int | None = None,
    memory: int | str | None = None,
    cluster: str | None = None,
    work: Path | None = None,
) -> Result:
    """Runs rules, and writes what they `store`.

    Args:
        rules: Their text, or the path of a `.hil` or `.pig` file.
        inputs: By name, a frame or a path in place of that of a `load`, or for a name that the rules leave undefined.
        params: The value of each `param`.
        param_files: Files of a Pig script's parameters.
        outputs: By a relation's name, a path in place of that of its `store`, or to store it at.
        functions: What `measure` and `resolver` have made of functions that the rules call.
        tables: More relations to give back, as `result["Name"]`.
        entity: Of several, the one that the tables are about. By default the one that `Golden` fuses.
        escape_formulas: As for `dedup`, as are the later arguments.
    """
    frames, more, common = Frames(), listed(tables), Common(escape_formulas, threads, memory, cluster, work)
    given, paths = Rules(rules, inputs, params, entity, frames), entries("outputs", outputs)
    outcome = _native.run(given, listed(param_files), paths, more, declared(functions), common)
    return Result(outcome, frames, more)


def _numbered(sources: Sequence[Any]) -> list[tuple[str, Any]]:
    each = [own for source in sources for own in (source if isinstance(source, list | tuple) else [source])]
    return [(f"input_{number}" if number > 1 else "input", source) for number, source in enumerate(each, 1)]


def _learn(
    sources: list[tuple[str, Any]],
    task: Task,
    corrections: Corrections,
    read: Mapping[str, Any] | None,
    output: Output,
    common: Common,
    teach: Teacher | None,
    questions: int,
) -> Result:
    frames = Frames()
    given = Sources(sources, read, frames)

    def learn(answers: list[Answer]) -> _native.Outcome:
        corrections.answers = answers
        return _native.dedup(given, task, corrections, output, common)

    outcome = learn([]) if teach is None else taught(learn, teach, questions, saves=output.folder is not None)
    return Result(outcome, frames, folder=None if output.folder is None else os.fspath(output.folder))
