"""Time an entity store of generated people, and one of a tenth as many, in units of Splink's time on the larger file.

    python3 benches/store.py FOLDER [--records N] [--seed N] [--vocab FILE]

This Python needs `pip install splink`. It builds the benchmark with Cargo. The people are generated in FOLDER, and used
again if they are there.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import HERE, Command, generate, measure

FIGURES = ["init", "open", "search median", "search p99", "upsert median", "upsert p99", "verify"]


def store(records: Path) -> dict[str, float]:
    command: Command = [
        "cargo",
        "bench",
        "--bench",
        "store",
        "--",
        HERE.resolve() / "people.hil",
        records,
        records.parent,
    ]
    printed = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=HERE.parent).stdout)
    for call in "search", "upsert":
        printed |= {f"{call} {name}": seconds for name, seconds in printed[call].items()}
    print(f"{printed['matched']:.0%} of the searches found an entity", file=sys.stderr)
    return {name: printed[name] for name in FIGURES}


def shown(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--vocab", type=Path, default=HERE / "vocab.json")
    args = parser.parse_args()

    counts = args.records // 10, args.records
    files = [generate(args, count).resolve() / "records.csv" for count in counts]
    small, large = (store(file) for file in files)
    with tempfile.TemporaryDirectory(dir=args.folder) as out:
        unit = measure([sys.executable, HERE / "splink_people.py", files[1], Path(out, "clusters.csv")]).seconds

    print(f"| | {counts[0]:,} records | {counts[1]:,} | Ratio | Of Splink's {unit:.1f} s |\n|---|--:|--:|--:|--:|")
    for name in FIGURES:
        share = f"{large[name] / unit:.2f}" if large[name] > unit / 10 else f"1/{unit / large[name]:,.0f}"
        print(f"| {name} | {shown(small[name])} | {shown(large[name])} | {large[name] / small[name]:.1f} | {share} |")


if __name__ == "__main__":
    main()
