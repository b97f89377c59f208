"""`hil serve`, in the background."""

import json
import subprocess
import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING

from hil._arguments import Path, listed
from hil._command import Command, failure

if TYPE_CHECKING:
    from typing_extensions import Self


class Server:
    """What `serve` gives. It runs until it is closed or dropped, its `with` ends, or Python does."""

    url: str

    def __init__(self, words: list[str]) -> None:
        process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8")
        self._stop = weakref.finalize(self, _stop, process)
        log = ""
        for line in process.stderr or ():
            if line.startswith('{"url":'):
                self.url = json.loads(line)["url"]
                return
            log += line
        status = process.wait()
        self._stop()
        raise failure(log, status)

    def close(self) -> None:
        self._stop()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<hil.Server at {self.url}>"


def _stop(process: "subprocess.Popen[str]") -> None:
    process.terminate()
    process.communicate()


def serve(
    folder: Path,
    *,
    bind: str = "127.0.0.1",
    port: int = 0,
    tokens: Path | None = None,
    allow_origin: str | Iterable[str] = (),
    threads: int | None = None,
    memory: int | str | None = None,
) -> Server:
    """Offers the review page on an output folder or a store, and a store's HTTP API, at the `url` of what it returns.

    The arguments are the options of `hil serve`, but by default it picks a free port.
    """
    command = Command("serve", threads, memory)
    command.operand(folder)
    for name, value in [("bind", bind), ("port", port), ("tokens", tokens)]:
        command.option(name, value)
    for origin in listed(allow_origin):
        command.option("allow-origin", origin)
    return Server(command.words())
