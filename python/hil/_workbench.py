"""Questions about rules and results. Each answer is a dict, in the form that the command's `--json` gives."""

from collections.abc import Iterable, Mapping
from typing import Any

from hil._arguments import Path, is_script_path
from hil._command import Command
from hil._errors import InputError
from hil._result import Result

Record = str | int | tuple[str, str | int]


def check(
    rules: Path,
    inputs: Mapping[str, Any] | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
) -> dict[str, Any]:
    """The `errors` and `warnings` of rules, and for their `links` the pairs that each blocking key makes.

    The arguments are those of `run`. Nothing is written.
    """
    return _ask(Command("check", threads, memory), rules, inputs, params)


def test(
    rules: Path,
    inputs: Mapping[str, Any] | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
) -> dict[str, Any]:
    """Tries each `expect` in rules. For each of the `files`, says how many are `met`, and lists the `unmet`.

    The arguments are those of `run`, but a `pathlib.Path` may also be a folder of rule files.
    """
    return _ask(Command("test", threads, memory), rules, inputs, params)


def fmt(rules: Path) -> str:
    """The text of rules, laid out as `hil fmt` does. A file is left as it is."""
    if is_script_path(rules):
        with open(rules, encoding="utf-8-sig") as file:
            rules = file.read()
    with Command("fmt") as command:
        # With a line break it cannot be taken for a path.
        command.operand(command.script(f"{rules}\n"))
        return command.text()


def explain(
    rules: Path,
    record: Record,
    other: Record | None = None,
    *,
    inputs: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
) -> dict[str, Any]:
    """Why two records are or are not one entity; or, for one record, where its entity's golden values came from.

    A record is `(source, key)` or `"source:key"`, or a key that only one source has. The rest is as for `run`.
    """
    records = [record] if other is None else [record, other]
    names = [":".join(map(str, named)) if isinstance(named, tuple) else str(named) for named in records]
    return _ask(Command("explain", threads, memory), rules, inputs, params, names)


def eval(
    clusters: Any,
    truth: Any,
    *,
    examples: int | None = None,
    rules: Path | None = None,
    inputs: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
) -> dict[str, Any]:
    """Scores entities against the true ones, as in `["pairwise"]["f1"]`, and lists the worst `mistakes`.

    Args:
        clusters: A `Result`, or a frame or a path with `entity_id`, and `_key` or else `id`.
        truth: A frame or a path with `id` and `entity`; or with `left_key`, `right_key` and `same`.
        examples: How many false merges and misses to list. By default 5.
        rules: The rules that made the entities, to say which stage each mistake is due to.
        inputs: As for `run`, as are the later arguments.
    """
    if isinstance(clusters, Result) and (clusters := clusters.clusters) is None:
        raise InputError("this result has no `clusters` to score")
    with Command("eval", threads, memory) as command:
        command.operand(command.file("clusters", clusters))
        command.operand(command.file("truth", truth))
        command.option("examples", examples)
        if rules is not None:
            command.option("rules", command.script(rules))
        command.bindings(inputs, params)
        return command.answer()


def diff(old: Path, new: Path, *, examples: int = 3) -> dict[str, Any]:
    """What changed between two output folders, with so many `examples` of each kind of change."""
    with Command("diff") as command:
        command.operand(old)
        command.operand(new)
        command.option("examples", examples)
        return command.answer()


def audit(
    folder: Path,
    *,
    size: int | None = None,
    inputs: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
) -> dict[str, Any]:
    """The `precision` and `recall` that the answers in an output folder's `audit.csv` show.

    With `size`, it first draws a new sample of so many pairs into that file. The rest is as for `run`.
    """
    with Command("audit", threads, memory) as command:
        command.operand(folder)
        command.option("size", size)
        command.bindings(inputs, params)
        return command.answer()


def _ask(
    command: Command,
    rules: Path,
    inputs: Mapping[str, Any] | None,
    params: Mapping[str, Any] | None,
    records: Iterable[str] = (),
) -> dict[str, Any]:
    with command:
        for operand in [command.script(rules), *records]:
            command.operand(operand)
        command.bindings(inputs, params)
        return command.answer()
