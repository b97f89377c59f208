"""Check that `--ids-from` keeps the id of every entity that new records do not touch.

    python3 benches/ids.py HIL FOLDER [--share 0.01]

The folder has a records.csv with a column `id`, as make_people.py writes. It is resolved without a random share of its
records, and then whole. An entity is touched if a new record is in one entity with any of its own. The weights are
learned again, so a few others may be regrouped; those are counted apart.
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path


def entities(hil: Path, records: Path, output: Path, *options: str | Path) -> dict[frozenset[str], int]:
    """The id of each set of keys."""
    subprocess.run([hil, "dedup", records, "--key", "id", "--quiet", "--output", output, *options], check=True)
    keys = defaultdict(set)
    with (output / "clusters.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            keys[int(row["entity_id"])].add(row["_key"])
    return {frozenset(members): entity for entity, members in keys.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hil", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--share", type=float, default=0.01, help="of the records, that are new")
    arguments, chance = parser.parse_args(), random.Random(1)
    whole = arguments.folder / "records.csv"
    with whole.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        with (scratch / "records.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *(row for row in rows if chance.random() >= arguments.share)])
        before = entities(arguments.hil, scratch / "records.csv", scratch / "before")
        after = entities(arguments.hil, whole, scratch / "after", "--ids-from", scratch / "before")

    old = {key: entity for keys, entity in before.items() for key in keys}
    touched = {old.get(key) for keys in after if not keys <= old.keys() for key in keys}
    untouched = {keys: entity for keys, entity in before.items() if entity not in touched}
    regrouped = sum(keys not in after for keys in untouched)
    renumbered = sum(after.get(keys, entity) != entity for keys, entity in untouched.items())
    last = max(before.values())
    reused = sum(entity <= last and all(old.get(key) != entity for key in keys) for keys, entity in after.items())
    print(f"{len(rows) - len(old)} new records; {len(untouched)} of {len(before)} entities are untouched")
    print(f"of those, {renumbered} have another id, and {regrouped} are regrouped; {reused} ids are reused")
    return 1 if renumbered or reused else 0


if __name__ == "__main__":
    sys.exit(main())
