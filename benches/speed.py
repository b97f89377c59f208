"""Time hil beside Splink on generated people, one after the other.

    python3 benches/speed.py HIL FOLDER [--records N] [--seed N] [--vocab FILE]

HIL should be a release build, and this Python needs `pip install splink`. The people are generated in
FOLDER, unless it has a records.csv and truth.csv already.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure(command: list[str | Path]) -> Cost:
    with tempfile.TemporaryFile("w+") as log:
        start = time.monotonic()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command[0]} failed:\n{log.read()}")
    # macOS counts bytes, and Linux kilobytes.
    return Cost(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def f1(hil: Path, clusters: Path, truth: Path) -> float:
    scores = subprocess.run([hil, "eval", "--json", clusters, truth], check=True, capture_output=True).stdout
    return float(json.loads(scores)["pairwise"]["f1"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hil", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", default="1000000")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--vocab", type=Path, default=HERE / "vocab.json")
    args = parser.parse_args()
    hil, records, truth = args.hil.resolve(), args.folder / "records.csv", args.folder / "truth.csv"
    if not records.exists():
        measure([sys.executable, HERE / "make_people.py", args.records, args.seed, args.folder, "--vocab", args.vocab])

    print("| Work | Wall time | Of Splink's | Peak memory | Of Splink's | F1 |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        clusters = Path(scratch, "clusters.csv")
        files = ["--input", f"people={records}", "--output", f"Person={clusters}"]
        works: dict[str, list[str | Path]] = {
            "Splink": [sys.executable, HERE / "splink_people.py", records, clusters],
            "`hil run benches/people.hil`": [hil, "run", HERE / "people.hil", *files],
            "`hil dedup`": [hil, "dedup", records, "--key", "id", "-o", scratch],
        }
        peer = None
        for name, command in works.items():
            cost = measure(command)
            peer = peer or cost
            print(
                f"| {name} | {cost.seconds:.1f} s | {cost.seconds / peer.seconds:.2f} | {cost.megabytes:,.0f} MB "
                f"| {cost.megabytes / peer.megabytes:.2f} | {f1(hil, clusters, truth):.3f} |"
            )
            clusters.unlink()


if __name__ == "__main__":
    main()
