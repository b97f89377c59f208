"""Time `hil lookup` of a tenth as many rows beside `hil dedup` of the reference, one run after the other.

The people are generated in FOLDER, as for speed.py. With --names, the files have only their names.
"""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

from speed import HERE, measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hil", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--names", action="store_true")
    args = parser.parse_args()
    people = args.folder / f"people-{args.records * 11 // 10}-1"
    if not (people / "truth.csv").exists():
        measure([sys.executable, HERE / "make_people.py", str(args.records * 11 // 10), "1", people])
    with (people / "truth.csv").open(newline="") as file:
        truth = {row["id"]: row["entity"] for row in csv.DictReader(file)}
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        rows, reference = Path(scratch, "rows.csv"), Path(scratch, "reference.csv")
        listed = split(people / "records.csv", rows, reference, args.names)
        options = ["--key", "id", "-o"]
        dedup = measure([args.hil, "dedup", reference, *options, f"{scratch}/dedup"])
        lookup = measure([args.hil, "lookup", rows, reference, *options, f"{scratch}/lookup"])
        with Path(scratch, "lookup/matches.csv").open(newline="") as file:
            matches = [(row["_key"], row["match_key"], row["match_status"]) for row in csv.DictReader(file)]
    known = {truth[key] for key in listed}
    matched = [truth[key] == truth[match] for key, match, status in matches if status == "matched"]
    answerable = sum(truth[key] in known for key, _, _ in matches)
    for name, cost in [("dedup", dedup), ("lookup", lookup)]:
        print(f"{name:7} {cost.seconds:.1f} s, {cost.megabytes:,.0f} MB")
    print(f"precision {sum(matched) / max(len(matched), 1):.3f}, recall {sum(matched) / answerable:.3f}")


def split(records: Path, rows: Path, reference: Path, names_only: bool) -> list[str]:
    """Every eleventh record is to be looked up. Gives the keys of the others."""
    listed = []
    with records.open(newline="") as file, rows.open("w", newline="") as few, reference.open("w", newline="") as many:
        writers = [csv.writer(few), csv.writer(many)]
        for number, record in enumerate(csv.reader(file)):
            if names_only:
                record = [record[0], " ".join(record[1:3]) if number else "name"]
            for writer in writers if number == 0 else [writers[number % 11 > 0]]:
                writer.writerow(record)
            if number % 11:
                listed.append(record[0])
    return listed


if __name__ == "__main__":
    main()
