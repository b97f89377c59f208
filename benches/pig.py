"""Time hil beside Apache Pig in local mode, on the same scripts, and check that both store the same rows.

    python3 benches/pig.py HIL PIG FOLDER [--rows N]

HIL should be a release build, and PIG is Pig's launcher. The data is generated in FOLDER.
"""

import argparse
import random
import shutil
from pathlib import Path

from speed import Command, measure

REPEATS = 3
LOAD = """
sales = LOAD '$folder/sales.tsv' AS (id:int, customer:int, item:chararray, kind:chararray, units:int, cents:long);
customers = LOAD '$folder/customers.tsv' AS (id:int, name:chararray, town:chararray);
"""
JOBS = {
    "group": """
        result = FOREACH (GROUP sales BY customer)
            GENERATE group, COUNT(sales), SUM(sales.cents), AVG(sales.units), MAX(sales.item);""",
    "join": "result = JOIN sales BY customer, customers BY id;",
    "nested FOREACH": """
        result = FOREACH (GROUP sales BY customer) {
            returned = FILTER sales BY kind == 'return';
            items = DISTINCT sales.item;
            dearest = ORDER sales BY cents DESC, id;
            best = LIMIT dearest 3;
            GENERATE group, COUNT(items), SUM(returned.units), FLATTEN(best.(item, cents));
        };""",
}


def generate(folder: Path, rows: int) -> None:
    chance, customers = random.Random(1), rows // 10
    with (folder / "customers.tsv").open("w") as file:
        file.writelines(f"{key}\tcustomer {key}\ttown {chance.randrange(500)}\n" for key in range(customers))
    with (folder / "sales.tsv").open("w") as file:
        for key in range(rows):
            kind = "return" if chance.random() < 0.1 else "sale"
            file.write(f"{key}\t{chance.randrange(customers)}\titem {chance.randrange(5000)}\t{kind}\t")
            file.write(f"{chance.randint(1, 9)}\t{chance.randint(50, 99_999)}\n")


def best_run(launcher: Command, folder: Path) -> tuple[float, list[str]]:
    """The least time, and the rows that were stored."""
    seconds = []
    for _ in range(REPEATS):
        shutil.rmtree(folder / "out", ignore_errors=True)
        command: Command = [*launcher, "-x", "local", "-param", f"folder={folder}", "-f", folder / "job.pig"]
        seconds.append(measure(command).seconds)
    parts = (folder / "out").glob("part-*")
    return min(seconds), sorted(line for part in parts for line in part.read_text().splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("hil", "pig", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    generate(folder, arguments.rows)
    print("| Job | Rows stored | Pig | hil | Ratio |\n|---|--:|--:|--:|--:|")
    for name, script in JOBS.items():
        (folder / "job.pig").write_text(f"{LOAD}{script}\nSTORE result INTO '$folder/out';\n")
        theirs, expected = best_run([arguments.pig], folder)
        ours, found = best_run([arguments.hil, "run"], folder)
        if found != expected:
            raise SystemExit(f"{name}: hil and Pig stored different rows")
        print(f"| {name} | {len(found):,} | {theirs:.1f} s | {ours:.2f} s | {theirs / ours:.0f} |")


if __name__ == "__main__":
    main()
