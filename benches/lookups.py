"""Score `hil lookup` on labelled tasks.

Each folder in DATA has queries.csv, reference.csv and answers.csv. The last has the columns `id` and `answer`, which
is empty where the reference lacks the thing. Options that this script does not know go to `hil lookup`.
"""

import argparse
import csv
import subprocess
import tempfile
from pathlib import Path
from statistics import mean


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path: Path, rows: list[dict[str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def score(hil: Path, task: Path, options: list[str]) -> dict[str, float]:
    answers = {row["id"]: row["answer"] for row in read_rows(task / "answers.csv") if row["answer"]}
    with tempfile.TemporaryDirectory() as folder:
        files = [str(task / name) for name in ("queries.csv", "reference.csv")]
        subprocess.run(
            [str(hil), "lookup", *files, "--key", "id", "-o", folder, *options], check=True, capture_output=True
        )
        matched = [row for row in read_rows(Path(folder, "matches.csv")) if row["match_status"] == "matched"]
    right = sum(answers.get(row["_key"]) == row["match_key"] for row in matched)
    precision = right / len(matched) if matched else 1.0
    return {
        "precision": precision,
        "recall": right / len(answers),
        "F1": 2 * right / (len(matched) + len(answers)),
        "error": abs(mean(float(row["match_score"]) for row in matched) - precision) if matched else 0.0,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("hil", type=Path)
    parser.add_argument("data", type=Path)
    args, options = parser.parse_known_args()
    scores = {
        path.parent.name: score(args.hil, path.parent, options) for path in sorted(args.data.glob("*/answers.csv"))
    }
    figures = next(iter(scores.values()))
    scores["mean"] = {figure: mean(own[figure] for own in scores.values()) for figure in figures}
    for task, own in scores.items():
        print(f"{task:24}", *(f"{figure} {value:.3f}" for figure, value in own.items()))


if __name__ == "__main__":
    main()
