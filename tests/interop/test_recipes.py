"""The recipe that needs a server, with the real curl. `tests/e2e/manual.rs` runs the others."""

import os
import re
import shlex
import subprocess
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/recipes/store-service.md"


def test_the_store_runs_as_a_service(hil):
    blocks = [block.partition("\n")[::2] for block in PAGE.read_text().split("\n```")[1::2]]
    path = f"{Path(os.environ['HIL']).resolve().parent}{os.pathsep}{os.environ['PATH']}"
    how = {"cwd": hil.folder, "env": hil.variables | {"PATH": path}, "stdout": subprocess.PIPE, "text": True}
    server, url, printed, compared = None, "", "", 0
    try:
        for info, text in blocks:
            if " file=" in info:
                hil.write(info.partition(" file=")[2], f"{text}\n")
            elif info == "sh server":
                server = hil.start(*shlex.split(text)[1:], "--port", "0")
                url = re.search(r"http://\S+", server.stderr.readline())[0]
            elif info in ("sh", "sh client"):
                script = text.replace("http://127.0.0.1:7420", url)
                printed = subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script], check=True, **how).stdout
            elif info.endswith(" output"):
                assert printed.strip() == text.strip()
                compared += 1
    finally:
        if server:
            server.terminate()
            server.communicate()
    assert server and compared >= 2
