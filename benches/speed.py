"""Time hil beside Splink on generated people, one run after the other.

    python3 benches/speed.py HIL FOLDER [--records N] [--no-large] [--seed N] [--vocab FILE]

HIL should be a release build, and this Python needs `pip install splink`. The people are generated in
FOLDER, and used again if they are there. At the default size, the runs on ten times as many need 12 GB of
memory and 10 GB of disk.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
BLOCK_RECORDS = 10_000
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

    def dedup(self) -> Run:
        with tempfile.TemporaryDirectory(dir=self.people) as out:
            command: Command = [self.hil, "dedup", self.people / "records.csv", "--key", "id", "-o", out, "--json"]
            return self.run("`hil dedup`", command, Path(out, "clusters.csv"))

    def one_block(self, threads: int) -> float:
        with tempfile.TemporaryDirectory(dir=self.people) as out, (self.people / "records.csv").open("rb") as records:
            block = Path(out, "block.csv")
            block.write_bytes(b"".join(records.readline() for _ in range(BLOCK_RECORDS + 1)))
            files = ["--input", f"people={block}", "--output", f"Same={out}/links.csv"]
            return measure([self.hil, "run", HERE / "one_block.hil", *files, "--threads", str(threads)]).seconds


def generate(args: argparse.Namespace, count: int) -> Path:
    people: Path = args.folder / f"people-{count}-{args.seed}"
    if not (people / "truth.csv").exists():
        measure([sys.executable, HERE / "make_people.py", str(count), args.seed, people, "--vocab", args.vocab])
    return people


def generated(args: argparse.Namespace, count: int) -> Bench:
    return Bench(args.hil.resolve(), generate(args, count), count)


def row(run: Run, time_against: str = "", memory_against: str = "", remark: str = "") -> str:
    cost = run.cost
    cells = [run.name, f"{cost.seconds:.1f} s", time_against, f"{cost.megabytes:,.0f} MB", memory_against]
    return f"| {' | '.join(cells)} | {run.f1:.3f}{remark} |"


def beside_splink(run: Run, splink: Run) -> str:
    seconds, megabytes = run.cost.seconds / splink.cost.seconds, run.cost.megabytes / splink.cost.megabytes
    return row(run, f"{seconds:.2f} of Splink's", f"{megabytes:.2f} of Splink's")


def beside_smaller(run: Run, smaller: Run) -> str:
    return row(run, f"{run.cost.seconds / smaller.cost.seconds:.1f} times a tenth's")


def beside_unlimited(run: Run, unlimited: Run, megabytes: int) -> str:
    seconds = f"{run.cost.seconds / unlimited.cost.seconds:.1f} times the unlimited"
    entities = ", the same entities" if run.digest == unlimited.digest else ", OTHER ENTITIES"
    return row(run, seconds, f"{run.cost.megabytes / megabytes:.2f} of the limit", entities)


def speed_ups(bench: Bench) -> list[tuple[str, float, float]]:
    """The best time of a few runs on one thread, and on two."""

    def whole_run(threads: int) -> float:
        return bench.rules("--threads", str(threads)).cost.seconds

    rows = []
    for name, seconds in ("`people.hil`", whole_run), (f"One block of {BLOCK_RECORDS:,} records", bench.one_block):
        ones, twos = zip(*((seconds(1), seconds(2)) for _ in range(REPEATS)), strict=True)
        rows.append((name, min(ones), min(twos)))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hil", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--no-large", action="store_true", help="leave out the runs on ten times as many")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--vocab", type=Path, default=HERE / "vocab.json")
    args = parser.parse_args()

    small = generated(args, args.records)
    splink, rules, dedup, limited = small.splink(), small.rules(), small.dedup(), small.rules("--memory", "300MB")
    runs = [rules, dedup, limited]
    rows = [
        row(splink),
        beside_splink(rules, splink),
        beside_splink(dedup, splink),
        beside_unlimited(limited, rules, 300),
    ]
    threads = speed_ups(small)
    if not args.no_large:
        large = generated(args, 10 * args.records)
        more = [large.rules(), large.dedup(), large.rules("--memory", "2GB")]
        rows += [
            beside_smaller(more[0], rules),
            beside_smaller(more[1], dedup),
            beside_unlimited(more[2], more[0], 2000),
        ]
        runs += more

    print("| Work, and records | Wall time | | Peak memory | | F1 |\n|---|--:|---|--:|---|---|", *rows, sep="\n")
    print("\n| Work, and records | Seconds in each stage |\n|---|---|")
    print(*(f"| {run.name} | {run.stages()} |" for run in runs), sep="\n")
    print("\n| Work | One thread | Two | Speed-up |\n|---|--:|--:|--:|")
    print(*(f"| {name} | {one:.1f} s | {two:.1f} s | {one / two:.2f} |" for name, one, two in threads), sep="\n")


if __name__ == "__main__":
    main()
