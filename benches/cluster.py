"""Run hil on generated people: on one machine, on two executors, and with one of those killed.

    python3 benches/cluster.py HIL FOLDER [--records N] [--seed N] [--vocab FILE]

HIL should be a release build. All processes run on this machine, with one thread for each executor. The people are
generated in FOLDER, and used again if they are there. Inputs and outputs are folders of Parquet parts.
The runs on five times as many need 20 GB of disk.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from speed import HERE, Command, Cost, generate, measure

LARGER = 5


@dataclass
class Cluster:
    options: Command = field(default_factory=list)
    executors: list[subprocess.Popen[str]] = field(default_factory=list)
    # Of the executors, once they have ended.
    cpu_seconds: float = 0
    megabytes: float = 0


@contextmanager
def cluster(hil: Path, folder: Path) -> Iterator[Cluster]:
    def start(*arguments: str) -> tuple[subprocess.Popen[str], str]:
        environment = os.environ | {"TMPDIR": str(folder)}
        process = subprocess.Popen([hil, "cluster", *arguments], stderr=subprocess.PIPE, text=True, env=environment)
        assert process.stderr
        greeting = process.stderr.readline()
        threading.Thread(target=process.stderr.read, daemon=True).start()
        return process, greeting.split()[-1]

    scheduler, url = start("scheduler", "--port", "0")
    own = Cluster(["--cluster", url, "--work", folder])
    own.executors = [start("executor", "--scheduler", url, "--threads", "1")[0] for _ in range(2)]
    try:
        yield own
    finally:
        for executor in own.executors:
            os.kill(executor.pid, 9)
            _, executor.returncode, usage = os.wait4(executor.pid, 0)
            own.cpu_seconds += usage.ru_utime + usage.ru_stime
            own.megabytes = max(own.megabytes, usage.ru_maxrss * 1024 / 1e6)
        scheduler.kill()
        scheduler.wait()


def as_parts(hil: Path, people: Path) -> Path:
    parts, rules = people / "records.parquet", people / "parts.hil"
    if not (parts / "_SUCCESS").exists():
        rules.write_text("load people from 'records.csv'; store people into 'records.parquet/';")
        measure([hil, "run", rules])
    return parts


def run(hil: Path, job: str, people: Path, options: Command) -> tuple[Cost, str]:
    """With a digest of all that it writes."""
    records = as_parts(hil, people)
    with tempfile.TemporaryDirectory(dir=people) as out:
        if job == "dedup":
            command: Command = [hil, "dedup", records, "--key", "id", "-o", out, "--output-format", "parquet/"]
        else:
            command = [hil, "run", HERE / job, "--input", f"people={records}"]
            command += [f"--output={name}={out}/{name}.parquet/" for name in ["Person", "Golden"]]
        cost, digest = measure([*command, "--json", *options]), hashlib.sha256()
        for path in sorted(filter(Path.is_file, Path(out).rglob("*"))):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return cost, digest.hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hil", type=lambda path: Path(path).resolve())
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--vocab", type=Path, default=HERE / "vocab.json")
    args = parser.parse_args()
    print("| Job | Records | Where | Time | Driver's peak | Output | Lesser share of pairs |")
    print("|---|--:|---|--:|--:|---|--:|")
    costs = []
    for job, count in [(job, args.records * times) for job in ["people.hil", "dedup"] for times in [1, LARGER]]:
        people = generate(args, count)
        local, expected = run(args.hil, job, people, [])
        name = f"| `{job}` | {count:,}"
        print(f"{name} | One machine | {local.seconds:.0f} s | {local.megabytes:,.0f} MB | | |", flush=True)
        whole_seconds = 0.0
        for where in ["Two executors", "One of them killed"][: 2 if count == args.records else 1]:
            with tempfile.TemporaryDirectory(dir=people) as work, cluster(args.hil, Path(work)) as own:
                if whole_seconds:
                    threading.Timer(whole_seconds / 2, os.kill, [own.executors[0].pid, 9]).start()
                cost, digest = run(args.hil, job, people, own.options)
            executors = json.loads(cost.log.splitlines()[-1])["executors"]
            pairs = [executor["pairs"] for executor in executors]
            share = "" if whole_seconds else f"{min(pairs) / sum(pairs):.0%}"
            output = "the same" if digest == expected else "DIFFERENT"
            print(
                f"{name} | {where} | {cost.seconds:.0f} s | {cost.megabytes:,.0f} MB | {output} | {share} |", flush=True
            )
            print(cost.log, file=sys.stderr)
            if not whole_seconds:
                sizes = [sum(own[kind] for own in executors) / count for kind in ["shuffled_bytes", "written_bytes"]]
                times = [1e6 * seconds / count for seconds in [own.cpu_seconds, cost.cpu_seconds]]
                cells = [f"{size:,.0f} B" for size in sizes] + [f"{time:.1f} µs" for time in times]
                costs.append(f"{name} | {' | '.join(cells)} | {own.megabytes:,.0f} MB |")
            whole_seconds = cost.seconds
    print("\n| Job | Records | Shuffled | Written by executors | Executors' CPU | Driver's CPU | An executor's peak |")
    print("|---|--:|--:|--:|--:|--:|--:|", *costs, sep="\n")


if __name__ == "__main__":
    main()
