"""A short list is looked up in a long one, in which most of its people have relatives and namesakes."""

import csv
import subprocess
import sys
from pathlib import Path

BENCHES = Path(__file__).parents[2] / "benches"


def test_relatives_are_not_taken_for_those_who_are_missing(hil):
    subprocess.run([sys.executable, "-B", BENCHES / "make_people.py", "22000", "1", hil.folder], check=True)
    header, *lines = (hil.folder / "records.csv").read_text().splitlines(keepends=True)
    hil.write("rows.csv", header + "".join(lines[::11]))
    hil.write("reference.csv", header + "".join(line for place, line in enumerate(lines) if place % 11))
    hil.command("lookup", "rows.csv", "reference.csv", "-o", "out")
    with open(hil.folder / "truth.csv") as truth, open(hil.folder / "out/matches.csv") as matches:
        entity = {row["id"]: row["entity"] for row in csv.DictReader(truth)}
        matched = [row for row in csv.DictReader(matches) if row["match_status"] == "matched"]
    right = sum(entity[row["_key"]] == entity[row["match_key"]] for row in matched)
    assert right > 800 and right > 0.93 * len(matched)
