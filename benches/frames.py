"""Time `hil.dedup` on a frame beside `hil dedup` on its file, and check that they give the same entities.

    python3 benches/frames.py HIL FOLDER [--records N] [--seed N] [--vocab FILE]

HIL should be a release build, and this Python needs `pip install ./python pandas polars`. The people are generated in
FOLDER, and used again if they are there.
"""

import argparse
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import hil
import pandas as pd
import polars as pl
from speed import HERE, REPEATS, generate, measure


def on_file(binary: Path, records: Path) -> tuple[float, list[Any]]:
    with tempfile.TemporaryDirectory(dir=records.parent) as out:
        seconds = measure([binary, "dedup", records, "--key", "id", "-o", out]).seconds
        return seconds, pd.read_csv(Path(out, "clusters.csv"), usecols=["entity_id"])["entity_id"].to_list()


def on_frame(frame: Any) -> tuple[float, list[Any]]:
    start = time.monotonic()
    result = hil.dedup(frame, key="id")
    # A table is converted when it is first read.
    tables = {name: result[name] for name in result}
    return time.monotonic() - start, tables["clusters"]["entity_id"].to_list()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hil", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--vocab", type=Path, default=HERE / "vocab.json")
    args = parser.parse_args()
    warnings.simplefilter("ignore", hil.HilWarning)
    records = generate(args, args.records) / "records.csv"
    frames = {"pandas": pd.read_csv(records, dtype=str), "Polars": pl.read_csv(records, infer_schema=False)}
    times: dict[str, list[float]] = {name: [] for name in ["The file", *frames]}
    for _ in range(REPEATS):
        seconds, expected = on_file(args.hil.resolve(), records)
        times["The file"].append(seconds)
        for name, frame in frames.items():
            seconds, entities = on_frame(frame)
            times[name].append(seconds)
            if entities != expected:
                sys.exit(f"{name} gives other entities than the file")
    print("| Input | Wall time | Against the command |\n|---|--:|--:|")
    for name, own in times.items():
        print(f"| {name} | {min(own):.1f} s | {min(own) / min(times['The file']):.2f} |")


if __name__ == "__main__":
    main()
