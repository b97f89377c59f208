"""Runs the `hil` command in a process of its own, for the tools that give an answer as JSON and no tables."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any

from hil._arguments import Path, entries, is_script_path, thread_count
from hil._errors import Error, InputError, warn
from hil._frames import Frames
from hil._values import as_text

# `-m hil` would prefer a `hil` in the working folder to this package.
START = "import sys; sys.path[0] = sys.argv.pop(1); from hil.__main__ import main; sys.exit(main())"
PACKAGES = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


class Command(ExitStack):
    """One call. Frames go to private temporary files, which are removed when the `with` ends."""

    def __init__(self, name: str, threads: int | None = None, memory: int | str | None = None) -> None:
        super().__init__()
        self._name = name
        self._options: list[str] = []
        self._operands: list[str] = []
        self._input = ""
        self.option("threads", thread_count(threads))
        self.option("memory", memory)

    def option(self, name: str, value: Any) -> None:
        if value is not None:
            self._options.append(f"--{name}={os.fsdecode(value) if isinstance(value, os.PathLike) else value}")

    def operand(self, value: Path) -> None:
        self._operands.append(os.fsdecode(value))

    def script(self, rules: Path) -> str:
        """The path that was given, or `-` for text, which goes to standard input."""
        if is_script_path(rules):
            return os.fsdecode(rules)
        self._input = os.fspath(rules)
        return "-"

    def bindings(self, inputs: Mapping[str, Any] | None, params: Mapping[str, Any] | None) -> None:
        for name, rows in entries("inputs", inputs):
            self.option("input", f"{name}={self.file(str(name), rows)}")
        for name, value in entries("params", params):
            self.option("param", f"{name}={as_text(value)}")

    def file(self, name: str, given: Any) -> str:
        """The path that was given, or that of a copy of a frame."""
        rows = Frames().take(name, given)
        if isinstance(rows, str):
            return rows
        import pyarrow.parquet as pq

        path = os.path.join(self.enter_context(TemporaryDirectory(prefix="hil-")), "frame.parquet")
        pq.write_table(rows.to_arrow(), path)
        return path

    def words(self) -> list[str]:
        return [sys.executable, "-c", START, PACKAGES, self._name, "--json", *self._options, "--", *self._operands]

    def text(self) -> str:
        """What it prints. Finding faults in rules is no failure, since that is an answer too."""
        ran = subprocess.run(self.words(), input=self._input.encode(), capture_output=True, check=False)
        log = ran.stderr.decode(errors="replace")
        if ran.returncode != 0 and not ran.stdout:
            raise failure(log, ran.returncode)
        warn(_warnings(log))
        return ran.stdout.decode()

    def answer(self) -> dict[str, Any]:
        answer: dict[str, Any] = json.loads(self.text())
        return answer


def failure(log: str, status: int) -> Error:
    last = log.rstrip("\n").rpartition("\n")[2]
    if last.startswith('{"errors":'):
        return InputError("\n\n".join(_message(error) for error in json.loads(last)["errors"]))
    if status == 2:
        return InputError(log.partition("\n")[0].removeprefix("error: "))
    return Error(log.strip().removeprefix("error: ") or f"hil stopped with status {status}")


def _message(error: Mapping[str, Any]) -> str:
    place = f"{error['file']}:{error['line']}: " if error.get("file") else ""
    return "\n".join([place + error["text"], *(f"  = help: {hint}" for hint in error["hints"])])


def _warnings(log: str) -> Iterable[str]:
    return [warning.strip() for warning in f"\n{log}".split("\nwarning: ")[1:]]
