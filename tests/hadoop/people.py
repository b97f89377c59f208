"""Invented rows, and the files that hold them."""

import csv
import io

ROWS = 100_000
COLUMNS = ["id", "name", "city", "note"]


def people(count=ROWS):
    return [[f"p{n:06}", f"Zoë {n * 7919 % 10007}", f"town{n % 5}", f"note {n} " * 20 + "."] for n in range(count)]


def write_csv(path, rows, columns=COLUMNS):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([columns, *rows])


def rows_of(text):
    """Without the header."""
    return list(csv.reader(io.StringIO(text, newline="")))[1:]
