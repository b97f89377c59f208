"""How the package lives in a process: threads, signals, forks and its command."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import hil
import pandas as pd
import pytest

# It would take days.
ENDLESS = "select count(*) as n from t a, t b, t c where a.n + b.n + c.n < 0"


@pytest.fixture(autouse=True)
def _ctrl_c():
    """A shell starts a background job with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_other_threads_run_during_a_call():
    os.mkfifo("pipe.csv")
    # The call can end only if this thread gets to write.
    threading.Timer(0.2, Path("pipe.csv").write_text, ["n\n1\n"]).start()
    assert hil.run("dump t", inputs={"t": "pipe.csv"}).dumps[0].to_pydict() == {"n": ["1"]}


def test_ctrl_c_ends_a_call_and_changes_nothing(people, folder):
    calls = []

    @hil.measure
    def slow(n: int) -> int:
        calls.append(n)
        if len(calls) == 1:
            os.kill(os.getpid(), signal.SIGINT)
        threading.Event().wait(0.01)
        return n

    with pytest.raises(KeyboardInterrupt):
        hil.run(
            "store (select slow(t.n) as n from t) into 'n.csv'",
            {"t": pd.DataFrame({"n": range(50_000)})},
            functions=[slow],
        )
    assert len(calls) < 8_000 and list(folder.iterdir()) == []
    assert len(hil.dedup(people).golden) == 2


def test_ctrl_c_ends_work_that_calls_no_python():
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        hil.run(ENDLESS, {"t": pd.DataFrame({"n": range(20_000)})})


def entities(frame):
    many = hil.run("select t.n + 1 as n from t order by n desc", {"t": pd.DataFrame({"n": range(200_000)})})
    return many.dumps[0]["n"].sum(), len(hil.dedup(frame).golden)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_can_work_too(customers):
    frame = pd.read_csv(customers / "crm.csv")
    expected = entities(frame)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(entities, [frame]).get(60) == expected


def test_the_command_is_installed(command):
    assert command("--version").stdout == f"hil {hil.__version__}\n"
    assert "Usage: hil" in command("dedupe", status=2).stderr
    assert command("run", "-e", "sh printf unended").stdout.startswith("unended")


def test_the_command_ends_on_ctrl_c():
    Path("clusters.csv").write_text("entity_id,_source,_key\n")
    arguments = [sys.executable, "-m", "hil", "serve", ".", "--port", "0", "--json"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE) as server:
        assert b"url" in server.stderr.readline()
        server.send_signal(signal.SIGINT)
        assert (server.wait(60), server.stderr.read()) == (-signal.SIGINT, b"")


def test_importing_it_loads_no_frame_library():
    code = "import hil, sys; print(sorted({'numpy', 'pandas', 'polars', 'pyarrow'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_the_stub_describes_the_native_module():
    subprocess.run(
        [
            sys.executable,
            "-m",
            "mypy.stubtest",
            "--mypy-config-file",
            Path(__file__).parents[1] / "pyproject.toml",
            "hil._native",
        ],
        check=True,
    )
