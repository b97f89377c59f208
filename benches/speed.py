"""Time hil beside Splink on generated people, one run after the other.

    python3 benches/speed.py HIL FOLDER [--records N] [--no-large] [--seed N] [--vocab FILE]

HIL should be a release build, and this Python needs `pip install splink`. The people are generated in
FOLDER, and used again if they are there. Each figure is the median of three runs, but for those on ten times as
many records, which run once. At the default size, they need 24 GB of memory and 20 GB of disk.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

HERE = Path(__file__).parent
REPEATS = 3

Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    log: str
    cpu_seconds: float


@dataclass(frozen=True)
class Run:
    name: str
    cost: Cost
    f1: float
    digest: str

    def stages(self) -> str:
        stages = json.loads(self.cost.log.splitlines()[-1])["stages"]
        shown = [stage for stage in stages if stage["seconds"] >= 0.01 * self.cost.seconds]
        return ", ".join(f"{stage['name']} {stage['seconds']:.1f}" for stage in shown)


def measure(command: Command) -> Cost:
    with tempfile.TemporaryFile("w+") as log:
        start = time.monotonic()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        if process.returncode:
            sys.exit(f"{command[0]} failed:\n{log.read()}")
        # macOS counts bytes, and Linux kilobytes.
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Cost(seconds, megabytes, log.read(), usage.ru_utime + usage.ru_stime)


@dataclass(frozen=True)
class Bench:
    hil: Path
    people: Path
    count: int

    def run(self, name: str, command: Command, clusters: Path) -> Run:
        print(f"{name} on {self.count:,} people", file=sys.stderr)
        cost = measure(command)
        evaluate: Command = [self.hil, "eval", "--json", clusters, self.people / "truth.csv"]
        scores = json.loads(subprocess.run(evaluate, check=True, capture_output=True).stdout)
        with clusters.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return Run(f"{name}, {self.count:,}", cost, scores["pairwise"]["f1"], digest)

    def splink(self) -> Run:
        with tempfile.TemporaryDirectory(dir=self.people) as out:
            clusters = Path(out, "clusters.csv")
            command: Command = [sys.executable, HERE / "splink_people.py", self.people / "records.csv", clusters]
            return self.run("Splink", command, clusters)

    def rules(self, *options: str) -> Run:
        with tempfile.TemporaryDirectory(dir=self.people) as out:
            clusters = Path(out, "clusters.csv")
            files = ["--input", f"people={self.people / 'records.csv'}", "--output", f"Person={clusters}"]
            command: Command = [self.hil, "run", HERE / "people.hil", *files, "--json", *options]
            return self.run(f"`{' '.join(['people.hil', *options])}`", command, clusters)

    def dedup(self, *options: str) -> Run:
        with tempfile.TemporaryDirectory(dir=self.people) as out:
            command: Command = [self.hil, "dedup", self.people / "records.csv", "--key", "id", "-o", out, "--json"]
            return self.run(f"`{' '.join(['hil dedup', *options])}`", [*command, *options], Path(out, "clusters.csv"))


def generate(args: argparse.Namespace, count: int) -> Path:
    people: Path = args.folder / f"people-{count}-{args.seed}"
    if not (people / "truth.csv").exists():
        measure([sys.executable, HERE / "make_people.py", str(count), args.seed, people, "--vocab", args.vocab])
    return people


def generated(args: argparse.Namespace, count: int) -> Bench:
    return Bench(args.hil.resolve(), generate(args, count), count)


def medians(*jobs: Callable[[], Run]) -> list[Run]:
    """The jobs take turns, so that a slow spell of the machine strikes them alike."""
    rounds = [[job() for job in jobs] for _ in range(REPEATS)]
    return [sorted(runs, key=lambda run: run.cost.seconds)[REPEATS // 2] for runs in zip(*rounds, strict=True)]


def show(run: Run, against: str = "") -> None:
    cells = [run.name, f"{run.cost.seconds:.1f} s", f"{run.cost.megabytes:,.0f} MB", f"{run.f1:.3f}", against]
    print(f"| {' | '.join(cells)} |", flush=True)


def show_beside_splink(splink: Run, *runs: Run) -> None:
    show(splink)
    for run in runs:
        speed, memory = splink.cost.seconds / run.cost.seconds, run.cost.megabytes / splink.cost.megabytes
        show(run, f"{speed:.1f} times as fast as Splink, in {memory:.2f} of its memory")


def same_entities(run: Run, other: Run) -> str:
    return "the same entities" if run.digest == other.digest else "OTHER ENTITIES"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hil", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--no-large", action="store_true", help="leave out the runs on ten times as many")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--vocab", type=Path, default=HERE / "vocab.json")
    args = parser.parse_args()

    print("| Work, and records | Wall time | Peak memory | F1 | |\n|---|--:|--:|--:|---|")
    small, middle = generated(args, args.records // 10), generated(args, args.records)
    show_beside_splink(*medians(small.splink, small.dedup))
    jobs = [middle.rules, middle.dedup]
    splink, *runs = medians(middle.splink, *jobs, *(partial(job, "--threads", "1") for job in jobs))
    usual, alone = runs[: len(jobs)], runs[len(jobs) :]
    show_beside_splink(splink, *usual)
    for one, both in zip(alone, usual, strict=True):
        show(one, f"{one.cost.seconds / both.cost.seconds:.2f} times as long; {same_entities(one, both)}")
    if not args.no_large:
        large = generated(args, 10 * args.records)
        for job, smaller in zip([large.rules, large.dedup], usual, strict=True):
            unlimited = job()
            show(unlimited, f"{unlimited.cost.seconds / smaller.cost.seconds:.1f} times as long as a tenth")
            limited = job("--memory", "2GB")
            show(limited, same_entities(limited, unlimited))

    print("\n| Work, and records | Seconds in each stage |\n|---|---|")
    print(*(f"| {run.name} | {run.stages()} |" for run in usual), sep="\n")


if __name__ == "__main__":
    main()
