"""Fit the weights for names in rules/packs/types/lookup.hil, and cross-validate them.

Each folder in DATA is a task, as for lookups.py, with the columns `id` and `name`. A task is also used with a small
and a tiny part of its reference, since people look in short lists too. The model is a conditional logit: a row's
candidates and "none" share its chance. Needs NumPy.
"""

import argparse
import csv
import random
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lookups import read_rows, write_rows
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Each comparison of the pack, with its measure and its thresholds. `else` stands for a threshold of 0.
COMPARISONS: dict[str, tuple[str, list[float]]] = {
    "name": ("text_similarity(a.name, b.name)", [1, 0.9, 0.6, 0.3]),
    "name_within": ("within(a.name_head, a.name, b.name_head, b.name)", [1, 0.8, 0.5]),
    "name_rivals": ("uniqueness(a.name, b.name)", [1, 0.5, 0.15, 0.03]),
    "name_difference": ("1 - contrast(a.name, b.name)", [1, 0.85, 0.6]),
    "name_numbers": ("if(overlap(a.name_numbers, b.name_numbers) < 1, 0, 1)", [1]),
}
CANDIDATES = 12
SIZES = [None, 300, 40]
FOLDS = 4


@dataclass
class Sample:
    """For each row and candidate: how far it has come along each step between two thresholds, and then 1 for the prior."""

    task: str
    is_whole: bool
    steps: Floats
    present: Floats
    right: Floats
    answerable: int


def steps_of(row: dict[str, str]) -> list[float]:
    steps = []
    for name, (_, thresholds) in COMPARISONS.items():
        value = float(row[name] or 0)
        for upper, lower in zip(thresholds, [*thresholds[1:], 0], strict=True):
            steps.append(min(max((value - lower) / (upper - lower), 0.0), 1.0) - 1.0)
    return [*steps, 1.0]


def measure(hil: Path, task: Path, size: int | None) -> Sample:
    queries, reference = read_rows(task / "queries.csv"), read_rows(task / "reference.csv")
    answers = {row["id"]: row["answer"] for row in read_rows(task / "answers.csv")}
    if size is not None:
        draw = random.Random(size)
        queries = draw.sample(queries, min(len(queries), size // 2))
        others = draw.sample(reference, min(len(reference), size // 2))
        kept = {answers[row["id"]] for row in queries} | {row["id"] for row in others}
        reference = [row for row in reference if row["id"] in kept]
    with tempfile.TemporaryDirectory() as scratch:
        write_rows(Path(scratch, "queries.csv"), queries)
        write_rows(Path(scratch, "reference.csv"), reference)
        command = [str(hil), "lookup", "queries.csv", "reference.csv", "--key", "id", "--top", str(CANDIDATES)]
        subprocess.run(command, cwd=scratch, check=True, capture_output=True)
        rules = Path(scratch, "hil-out/rules.hil")
        text = re.sub(r"(?m)^store .*", "", rules.read_text())
        wanted = {name: own for name, (own, _) in COMPARISONS.items() if name != "name_numbers" or name in text}
        columns = ", ".join(f"{wanted.get(name, 1)} as {name}" for name in COMPARISONS)
        joins = "join First a on a._key = p.left_key join Second b on b._key = p.right_key"
        rules.write_text(f"{text}\nselect p.left_key, p.right_key, p.rank, {columns} from best(Same) p {joins};")
        listed = subprocess.run([str(hil), "run", "-q", str(rules)], check=True, capture_output=True, text=True)
    places = {row["id"]: place for place, row in enumerate(queries)}
    width = sum(len(thresholds) for _, thresholds in COMPARISONS.values()) + 1
    shape = (len(queries), CANDIDATES)
    steps, present, right = np.zeros((*shape, width)), np.zeros(shape), np.zeros(shape)
    for row in csv.DictReader(listed.stdout.splitlines()):
        at = places[row["left_key"]], int(row["rank"]) - 1
        steps[at], present[at], right[at] = steps_of(row), 1, answers[row["left_key"]] == row["right_key"]
    return Sample(task.name, size is None, steps, present, right, sum(bool(answers[key]) for key in places))


def chances(steps: Floats, present: Floats, weights: Floats) -> Floats:
    odds = np.exp2(steps @ weights) * present
    return np.asarray(odds / (1 + odds.sum(axis=1, keepdims=True)))


def fit(samples: list[Sample]) -> Floats:
    """By Newton's method. A step that would fall is fixed at 0, so a better level never weighs less."""
    steps, present, right = (
        np.concatenate([getattr(s, part) for s in samples]) for part in ("steps", "present", "right")
    )
    # A large task counts for more than a small one, but not in proportion.
    counts = np.concatenate([np.full(len(s.steps), (300 / len(s.steps)) ** 0.6) for s in samples])[:, None]
    flat, weights, ridge = steps.reshape(-1, steps.shape[2]), np.zeros(steps.shape[2]), 0.1
    for _ in range(60):
        shares = chances(steps, present, weights)
        gradient = flat.T @ ((shares - right) * counts).ravel() + ridge * weights
        means = np.einsum("rc,rcs->rs", shares, steps)
        hessian = (flat * (shares * counts).reshape(-1, 1)).T @ flat - (means * counts).T @ means
        free = np.append((weights[:-1] > 0) | (gradient[:-1] < 0), True)
        move = np.linalg.solve(np.log(2) * hessian[np.ix_(free, free)] + ridge * np.eye(free.sum()), gradient[free])
        weights[free] -= move / max(1.0, np.abs(move).max())
        weights[:-1] = np.maximum(weights[:-1], 0)
    return weights


def f1(sample: Sample, weights: Floats) -> float:
    accepted = chances(sample.steps, sample.present, weights) > 0.5
    return float(2 * (accepted * sample.right).sum() / (accepted.sum() + sample.answerable))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hil", type=Path)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    tasks = sorted(path.parent for path in args.data.glob("*/answers.csv"))
    samples = [measure(args.hil.resolve(), task, size) for task in tasks for size in SIZES]
    scores = []
    for fold in range(FOLDS):
        held_out = {task.name for task in tasks[fold::FOLDS]}
        weights = fit([sample for sample in samples if sample.task not in held_out])
        scores += [f1(sample, weights) for sample in samples if sample.task in held_out and sample.is_whole]
    print(f"F1 on tasks that were held out: {np.mean(scores):.3f}")
    print(f"rows with their match among the candidates: {np.mean([s.right.sum() / len(s.right) for s in samples]):.2f}")
    weights = fit(samples)
    rest = iter(weights)
    for name, (_, thresholds) in COMPARISONS.items():
        falls = np.cumsum([0, *(next(rest) for _ in thresholds)])
        print(
            name,
            *(f"{level} => {-fall:.1f}" for level, fall in zip([*thresholds, "else"], falls, strict=True)),
            sep=" | ",
        )
    print(f"a pair on the first level of each has {weights[-1]:.1f} bits")


if __name__ == "__main__":
    main()
