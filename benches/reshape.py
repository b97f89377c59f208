"""Make a seeded variant of a labelled set.

    python3 benches/reshape.py SET OUTDIR [--seed N] [STEP ...]

A set is a folder with records.csv, or a.csv and b.csv, and truth.csv (id,entity). The steps run in
the order listed below, whatever their order on the command line. The records are then shuffled and
numbered afresh, so that neither an id nor a row's place says anything about its entity.
"""

import argparse
import csv
import random
import shlex
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

TABLE_FILES = ("records.csv", "a.csv", "b.csv")


@dataclass(frozen=True)
class Record:
    table: str  # the file's name
    entity: str
    cells: dict[str, str]  # without the id


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, restval=""))


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def read_set(folder: Path) -> list[Record]:
    truth = {row["id"]: row["entity"] for row in read_rows(folder / "truth.csv")}
    tables = ["records.csv"] if (folder / "records.csv").exists() else ["a.csv", "b.csv"]
    return [Record(table, truth[row.pop("id")], row) for table in tables for row in read_rows(folder / table)]


def write_set(folder: Path, records: list[Record], rng: random.Random) -> None:
    numbered = {f"r{n:06d}": record for n, record in enumerate(rng.sample(records, len(records)))}
    folder.mkdir(parents=True, exist_ok=True)
    for table in TABLE_FILES:
        header = columns(record for record in records if record.table == table)
        rows = [[key, *(r.cells.get(name, "") for name in header)] for key, r in numbered.items() if r.table == table]
        if rows:
            write_rows(folder / table, ["id", *header], rows)
        else:  # an earlier variant may have had another layout
            (folder / table).unlink(missing_ok=True)
    write_rows(folder / "truth.csv", ["id", "entity"], ((key, record.entity) for key, record in numbered.items()))


def columns(records: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record.cells))


def entities(records: list[Record]) -> list[list[Record]]:
    groups: dict[str, list[Record]] = {}
    for record in records:
        groups.setdefault(record.entity, []).append(record)
    return list(groups.values())


def sample(records: list[Record], count: int, rng: random.Random) -> list[Record]:
    groups = entities(records)
    return [record for group in rng.sample(groups, min(count, len(groups))) for record in group]


def two_tables(records: list[Record], rng: random.Random) -> list[Record]:
    """At most one record of an entity in each table; a lone record goes to either."""
    return [
        replace(record, table=table)
        for group in entities(records)
        for record, table in zip(rng.sample(group, min(2, len(group))), rng.sample(["a.csv", "b.csv"], 2))
    ]


def thin(records: list[Record], share: float, cap: int | None, rng: random.Random) -> list[Record]:
    """Keep duplicates for `share` of all entities, or for all that have any if those are fewer.

    With two tables, an entity has duplicates if it is in both, and a cap leaves it in both.
    """
    groups = entities(records)
    tables = sorted({record.table for record in records})
    repeated = [g[0].entity for g in groups if len(g) > 1 and len({record.table for record in g}) == len(tables)]
    chosen = set(rng.sample(repeated, min(round(share * len(groups)), len(repeated))))
    kept = []
    for group in groups:
        rng.shuffle(group)
        if group[0].entity in chosen:
            firsts = [next(record for record in group if record.table == table) for table in tables]
            kept += (firsts + [record for record in group if all(record is not first for first in firsts)])[:cap]
        else:
            kept.append(group[0])
    return kept


def known_columns(records: list[Record], text: str) -> list[str]:
    names, known = text.split(","), columns(records)
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"no column {unknown[0]!r}; there are {', '.join(known)}")
    return names


def rename(records: list[Record], names: dict[str, str]) -> list[Record]:
    """Columns that `names` lacks are dropped."""
    return [replace(r, cells={new: r.cells[old] for old, new in names.items() if old in r.cells}) for r in records]


def join(records: list[Record], spec: str) -> list[Record]:
    name, _, listed = spec.partition("=")
    if not name or not listed:
        raise ValueError(f"--join takes NAME=COLUMNS, not {spec!r}")
    parts = known_columns(records, listed)
    if name not in parts and name in ("id", *columns(records)):
        raise ValueError(f"there is a column {name!r} already")

    def joined(cells: dict[str, str]) -> dict[str, str]:
        text = " ".join(cells[part] for part in parts if cells.get(part))
        return {name: text} | {column: cell for column, cell in cells.items() if column not in parts}

    return [replace(record, cells=joined(record.cells)) for record in records]


def reshape(records: list[Record], args: argparse.Namespace, rng: random.Random) -> list[Record]:
    if args.sample is not None:
        records = sample(records, args.sample, rng)
    if args.one_file:
        records = [replace(record, table="records.csv") for record in records]
    if args.two_tables:
        records = two_tables(records, rng)
    if args.thin is not None:
        records = thin(records, args.thin, args.cap, rng)
    for spec in args.join:
        records = join(records, spec)
    if args.keep:
        records = rename(records, {name: name for name in known_columns(records, args.keep)})
    if args.drop:
        dropped = known_columns(records, args.drop)
        records = rename(records, {name: name for name in columns(records) if name not in dropped})
    if args.anonymous:
        records = rename(records, {name: f"c{n}" for n, name in enumerate(columns(records), 1)})
    if {record.table for record in records} not in ({"records.csv"}, {"a.csv", "b.csv"}):
        raise ValueError("a table would be empty")
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("outdir", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    steps = parser.add_argument_group("steps")
    steps.add_argument("--sample", type=int, metavar="N", help="keep N entities, with all their records")
    layout = steps.add_mutually_exclusive_group()
    layout.add_argument("--one-file", action="store_true", help="put two tables into one file")
    layout.add_argument("--two-tables", action="store_true", help="at most one record of an entity in each table")
    rate = steps.add_mutually_exclusive_group()
    rate.add_argument("--thin", type=float, metavar="SHARE", help="keep duplicates for this share of all entities")
    rate.add_argument("--no-duplicates", dest="thin", action="store_const", const=0.0, help="the same as --thin 0")
    steps.add_argument("--cap", type=int, metavar="N", help="with --thin, keep at most N records of an entity")
    steps.add_argument("--join", action="append", default=[], metavar="NAME=A,B", help="join columns with spaces")
    steps.add_argument("--keep", metavar="A,B", help="keep only these columns")
    steps.add_argument("--drop", metavar="A,B", help="drop these columns")
    steps.add_argument("--anonymous", action="store_true", help="name the columns c1, c2, ...")
    args = parser.parse_args()
    if args.sample is not None and args.sample < 1:
        parser.error("--sample must be at least 1")
    if args.thin is not None and not 0 <= args.thin <= 1:
        parser.error("--thin must be from 0 to 1")
    if args.cap is not None and (args.thin is None or args.cap < 2):
        parser.error("--cap needs --thin, and must be at least 2")
    if args.outdir.resolve() == args.set.resolve():
        parser.error("the variant would overwrite its set")
    rng = random.Random(args.seed)
    try:
        write_set(args.outdir, reshape(read_set(args.set), args, rng), rng)
    except KeyError as error:
        parser.error(f"{args.set} lacks the column or label {error}")
    except (OSError, ValueError, csv.Error) as error:
        parser.error(str(error))
    origin = f"- Origin: `reshape.py {shlex.join(sys.argv[1:])}`; the credit and licence are the original set's.\n"
    (args.outdir / "SOURCE.md").write_text(origin, encoding="utf-8")


if __name__ == "__main__":
    main()
