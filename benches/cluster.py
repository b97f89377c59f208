"""Run hil on generated people: on one machine and on two executors, and give the costs for each record.

    python3 benches/cluster.py HIL FOLDER [--records N] [--seed N] [--vocab FILE]

HIL should be a release build. All processes run on this machine, with one thread for each executor. The people are
generated in FOLDER, and used again if they are there. Inputs and outputs are folders of Parquet parts.
At the default size, the runs need 20 GB of disk.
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
    parser.add_argument("--records", type=int, default=5_000_000)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--vocab", type=Path, default=HERE / "vocab.json")
    args = parser.parse_args()
    people = generate(args, args.records)
    print("| Job | One machine's CPU | Executors' CPU | Driver's CPU | Shuffled | Written | Peaks | Output |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    for job in ["people.hil", "dedup"]:
        local, expected = run(args.hil, job, people, [])
        with tempfile.TemporaryDirectory(dir=people) as work, cluster(args.hil, Path(work)) as own:
            cost, digest = run(args.hil, job, people, own.options)
        print(cost.log, file=sys.stderr)
        executors = json.loads(cost.log.splitlines()[-1])["executors"]
        times = [1e6 * seconds / args.records for seconds in [local.cpu_seconds, own.cpu_seconds, cost.cpu_seconds]]
        sizes = [sum(own[kind] for own in executors) / args.records for kind in ["shuffled_bytes", "written_bytes"]]
        cells = [f"`{job}`", *(f"{time:.2f} µs" for time in times), *(f"{size:,.0f} B" for size in sizes)]
        cells += [f"driver {cost.megabytes:,.0f} MB, executor {own.megabytes:,.0f} MB"]
        print(f"| {' | '.join(cells)} | {'the same' if digest == expected else 'DIFFERENT'} |", flush=True)


if __name__ == "__main__":
    main()
