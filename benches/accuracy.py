"""Score `hil` without rules or labels on labelled data sets.

    python3 benches/accuracy.py HIL DATA [SET ...] [--targets FILE]

A set is a folder in DATA. It holds records.csv, or a.csv and b.csv, with truth.csv (id,entity): the
score is pairwise F1, across the tables only where there are two, or entities per record where the
truth has no duplicates. Or it holds claims.csv with gold.csv: the score is the share of gold cells
that `trust` gets right.

The targets file is tab-separated, with the columns set, target and, optionally, peer. Without one,
every folder with a truth.csv is scored. Exits with 1 if a set fails to run or misses its target.
"""

import argparse
import csv
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

NOT_NAMES = {"jr", "sr", "ii", "iii", "phd", "ph", "dr", "et", "al"}
NOT_NAMES |= {"edt", "ed", "eds", "editor", "author", "frw", "con"}  # roles in a book's credits


@dataclass(frozen=True)
class Score:
    """Precision and recall are None where there are no pairs to take a share of."""

    value: float
    precision: float | None = None
    recall: float | None = None

    def __str__(self) -> str:
        precision, recall = ("-" if share is None else f"{share:.3f}" for share in (self.precision, self.recall))
        return f"{self.value:.3f}  precision {precision:5}  recall {recall:5}"


def rows(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def pair_count(groups: Iterable[tuple[Hashable, bool]], across: bool) -> int:
    """Pairs that share a group; each item is a record's group and whether it is in table a."""
    sizes = Counter(groups)
    if across:
        return sum(n * sizes[group, False] for (group, in_a), n in sizes.items() if in_a)
    return sum(n * (n - 1) // 2 for n in sizes.values())


def pairwise_f1(folder: Path, clusters: Path) -> Score:
    truth = {row["id"]: row["entity"] for row in rows(folder / "truth.csv")}
    written = rows(clusters)
    found = {row["_key"]: row["entity_id"] for row in written}
    if len(written) != len(truth) or found.keys() != truth.keys():
        raise ValueError("clusters.csv does not hold every record exactly once")
    in_a = {row["id"] for row in rows(folder / "a.csv")} if (folder / "a.csv").exists() else set()
    paired = {key: (truth[key], found[key]) for key in truth}
    true, said, both = (
        pair_count(((group, key in in_a) for key, group in groups.items()), bool(in_a))
        for groups in (truth, found, paired)
    )
    value = 2 * both / (true + said) if true else len(set(found.values())) / len(found)
    return Score(value, both / said if said else None, both / true if true else None)


def surnames(text: str) -> frozenset[str] | None:
    found: set[str] = set()
    for chunk in re.split(r"[;/&|]|\band\b", re.sub(r"\(.*?\)|'", "", text)):
        parts = [[w for w in re.findall("[a-z]+", part) if w not in NOT_NAMES] for part in chunk.split(",")]
        parts = [words for words in parts if words]
        if len(parts) > 1 and len(parts[0]) == 1:  # Surname, Given[, Surname, Given]
            parts = parts[::2]
        found.update(long[-1] for words in parts if (long := [w for w in words if len(w) > 1]))
    return frozenset(found) or None


def meaning(column: str, text: str) -> Hashable:
    """What a cell says, whatever its spelling; None if nothing."""
    column, text = column.lower(), text.lower()
    if column == "authors":
        return surnames(text)
    if "time" in column:
        m = re.search(r"(\d{1,2}):(\d\d)(?::\d\d)?\s*([ap])?", text)
        return m and (int(m[1]) % 12 + 12 * (m[3] == "p") if m[3] else int(m[1]), int(m[2]))
    if "gate" in column:
        return ([None] + re.findall(r"[a-z]?\d+[a-z]?", re.sub(r"\b([a-z])[- ](?=\d)", r"\1", text)))[-1]
    m = re.search(r"-?\d+(\.\d+)?", text.replace(",", ""))
    return m and float(m[0])


def share_right(folder: Path, fused_file: Path) -> float:
    fused = {row["object"]: row for row in rows(fused_file)}
    right = [
        want == meaning(column, fused.get(gold["object"], {}).get(column, ""))
        for gold in rows(folder / "gold.csv")
        for column, text in gold.items()
        if column != "object" and (want := meaning(column, text)) is not None
    ]
    return sum(right) / len(right)


def score(hil: Path, folder: Path) -> Score:
    """Runs in a scratch folder, so that neither the set's name nor its labels are in reach."""
    with tempfile.TemporaryDirectory() as scratch:
        inputs = [name for name in ("records.csv", "a.csv", "b.csv", "claims.csv") if (folder / name).exists()]
        for name in inputs:
            shutil.copyfile(folder / name, Path(scratch, name))

        def run(*arguments: str) -> None:
            subprocess.run([hil, *arguments], cwd=scratch, check=True, capture_output=True, text=True)

        if inputs == ["claims.csv"]:
            run("fuse", *inputs, "--by", "object", "--source", "source", "--resolve", "*=trust", "-o", "fused.csv")
            return Score(share_right(folder, Path(scratch, "fused.csv")))
        run("link" if len(inputs) == 2 else "dedup", *inputs, "--key", "id", "-o", "out")
        return pairwise_f1(folder, Path(scratch, "out/clusters.csv"))


def read_targets(data: Path, targets: Path | None) -> dict[str, dict[str, str]]:
    """Each set's row in the targets file; empty rows if there is no such file."""
    path = targets or data / "targets.tsv"
    if targets or path.exists():
        return {row["set"]: row for row in rows(path, "\t")}
    return {truth.parent.name: {} for truth in sorted(data.glob("*/truth.csv"))}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hil", type=Path, help="the binary")
    parser.add_argument("data", type=Path, help="the folder of sets")
    parser.add_argument("sets", nargs="*", default=[], help="default: all")
    parser.add_argument("--targets", type=Path, help="default: targets.tsv in the data folder")
    args = parser.parse_intermixed_args()
    try:
        targets = read_targets(args.data, args.targets)
    except (OSError, KeyError) as error:
        parser.error(f"cannot read the targets: {error}")
    names = args.sets or list(targets)
    if not names:
        parser.error(f"no sets in {args.data}")
    width = max(map(len, names))
    short = []
    for name in names:
        row, start = targets.get(name, {}), time.monotonic()
        try:
            got = score(args.hil.resolve(), args.data / name)
        except (subprocess.CalledProcessError, OSError, ValueError, KeyError) as error:
            print(f"{name:{width}} failed: {str(getattr(error, 'stderr', None) or error).strip()}", flush=True)
            short.append(f"{name} failed")
            continue
        goals = "".join(f"  {column} {row[column]}" for column in ("target", "peer") if row.get(column))
        print(f"{name:{width}} {got}  {time.monotonic() - start:5.1f} s{goals}", flush=True)
        if round(got.value, 3) < float(row.get("target") or 0):
            short.append(f"{name} {got.value:.3f}<{row['target']}")
    if short:
        print("short: " + ", ".join(short))
    elif any(targets.get(name, {}).get("target") for name in names):
        print("all targets met")
    return 1 if short else 0


if __name__ == "__main__":
    sys.exit(main())
