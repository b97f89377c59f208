"""Score what `hil` learns from answers, and how well it measures itself, on labelled data sets.

    python3 benches/teaching.py HIL DATA [SET ...] [--mistakes SHARE] [--least F1]
    python3 benches/teaching.py HIL DATA [SET ...] --audit
    python3 benches/teaching.py HIL DATA [SET ...] --page

The sets are as for accuracy.py, and the truth gives the answers.

By default, five times over, the first 20 rows of questions.csv are answered and the command is run again. It prints
pairwise F1 before and after each round. With --audit, a sample of 200 pairs is answered, and each interval is printed
around the true figure. With --page, 100 answers are given through the review page's routes, and it prints how long
the requests between an answer and the next question take.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Hashable
from pathlib import Path
from statistics import mean, median
from typing import Any

Row = dict[str, str]

PAIR = ["left_source", "left_key", "right_source", "right_key"]
ROUNDS, EACH, AUDITED = 5, 20, 200


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(path: Path, columns: list[str], rows: list[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


class Trial:
    def __init__(self, hil: Path, source: Path, output: Path, mistakes: float) -> None:
        self.hil, self.output, self.mistakes, self.chance = hil, output, mistakes, random.Random(1)
        self.truth = {row["id"]: row["entity"] for row in read(source / "truth.csv")}
        self.inputs = [source / name for name in ("records.csv", "a.csv", "b.csv") if (source / name).exists()]
        self.first_table = {row["id"] for row in read(self.inputs[0])} if len(self.inputs) == 2 else None

    def run(self, *words: str | Path) -> str:
        return subprocess.run([self.hil, *words], check=True, capture_output=True, encoding="utf-8").stdout

    def answer(self, left: str, right: str) -> bool:
        return (self.truth[left] == self.truth[right]) != (self.chance.random() < self.mistakes)

    def answered(self, rows: list[Row]) -> list[Row]:
        return [row | {"same": "yes" if self.answer(row["left_key"], row["right_key"]) else "no"} for row in rows]

    def pairs(self, group: Callable[[str], Hashable]) -> int:
        sizes = Counter((group(key), key in (self.first_table or ())) for key in self.truth)
        if self.first_table is None:
            return sum(size * (size - 1) // 2 for size in sizes.values())
        return sum(size * sizes[own, False] for (own, is_first), size in sizes.items() if is_first)

    def resolve(self) -> dict[str, float]:
        self.run("dedup" if self.first_table is None else "link", *self.inputs, "--key", "id", "-o", self.output)
        found = {row["_key"]: row["entity_id"] for row in read(self.output / "clusters.csv")}
        true, said = self.pairs(self.truth.get), self.pairs(found.get)
        both = self.pairs(lambda key: (self.truth[key], found[key]))
        f1 = 2 * both / (true + said) if true else len(set(found.values())) / len(found)
        return {"precision": both / said if said else 1.0, "recall": both / true if true else 1.0, "f1": f1}


def teach(trial: Trial) -> tuple[str, list[float]]:
    scores, decisions = [trial.resolve()["f1"]], []
    for _ in range(ROUNDS):
        decisions += trial.answered(read(trial.output / "questions.csv")[:EACH])
        write(trial.output / "decisions.csv", [*PAIR, "same"], decisions)
        scores.append(trial.resolve()["f1"])
    return " ".join(f"{score:.3f}" for score in scores), [scores[0], scores[-1]]


def audit(trial: Trial) -> tuple[str, list[float]]:
    truth, sample = trial.resolve(), trial.output / "audit.csv"
    trial.run("audit", trial.output, "--size", str(AUDITED))
    if rows := read(sample):
        write(sample, list(rows[0]), trial.answered(rows))
    said = json.loads(trial.run("audit", trial.output, "--json"))
    ends = [(said[name]["low"], truth[name], said[name]["high"]) for name in ("precision", "recall")]
    holds = [float(low - 1e-9 <= true <= high + 1e-9) for low, true, high in ends]
    text = "   ".join(f"{low:.3f} <= {true:.3f} <= {high:.3f}" for low, true, high in ends)
    return text, holds + [(high - low) / 2 for low, _, high in ends]


def page(trial: Trial) -> tuple[str, list[float]]:
    trial.resolve()
    command = [str(trial.hil), "serve", str(trial.output), "--port", "0", "--json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr
            waits = waits_for_questions(trial, json.loads(server.stderr.readline())["url"])
        finally:
            server.kill()
    return f"median {median(waits):.0f} ms, longest {max(waits):.0f} ms", [median(waits), max(waits)]


def waits_for_questions(trial: Trial, url: str) -> list[float]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(route: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{url}/review/{route}", data, {"Content-Type": "application/json"})
        with opener.open(request) as response:
            return json.load(response)

    def next_question() -> Any:
        while ask("summary")["teaching"]["is_loading"]:
            time.sleep(0.2)
        pair = ask("queue")["pairs"][0]["records"]
        ask("pair", pair)
        return pair

    pair, waits = next_question(), []
    for _ in range(ROUNDS * EACH):
        started = time.perf_counter()
        ask("decisions", {"pairs": [pair], "same": trial.answer(pair[0]["key"], pair[1]["key"])})
        pair = next_question()
        waits.append(1000 * (time.perf_counter() - started))
    return waits


SUMMARIES = {
    teach: "mean F1 {:.3f} before, {:.3f} after",
    audit: "the intervals hold precision on {:.0%} and recall on {:.0%}; mean half-widths {:.3f} and {:.3f}",
    page: "mean median {:.0f} ms, mean longest {:.0f} ms",
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hil", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", help="default: every folder with a truth.csv")
    parser.add_argument("--mistakes", type=float, default=0.0, help="the share of answers that are wrong")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--least", type=float, default=0.0, help="fail if the mean F1 after the answers is lower")
    kind.add_argument("--audit", dest="measure", action="store_const", const=audit, default=teach)
    kind.add_argument("--page", dest="measure", action="store_const", const=page)
    args = parser.parse_intermixed_args()
    figures = []
    for name in args.sets or sorted(truth.parent.name for truth in args.data.glob("*/truth.csv")):
        with tempfile.TemporaryDirectory() as scratch:
            text, own = args.measure(Trial(args.hil.resolve(), args.data / name, Path(scratch), args.mistakes))
        print(f"{name:22} {text}", flush=True)
        figures.append(own)
    if not figures:
        parser.error(f"{args.data} has no labelled set")
    means = [mean(column) for column in zip(*figures, strict=True)]
    print(SUMMARIES[args.measure].format(*means))
    return int(means[1] < args.least)


if __name__ == "__main__":
    sys.exit(main())
