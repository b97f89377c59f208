"""What a job gives back."""

import html
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from hil import _native
from hil._errors import warn
from hil._frames import Frames, as_arrow

RESULTS = ("matches", "candidates", "golden", "clusters", "links", "review", "lineage", "questions", "values")
RELATED = ("related", "households")

# In a `load` that `dedup` wrote.
LOCAL_PATH = re.compile(r"(from |copybook: |bad_rows: )'(?![\w+]+://|sqlite:)((?:[^']|'')*)'")


def _away_from(folder: str, rules: str) -> str:
    """The rules of an output folder, so that they run from anywhere and leave its tables as they are."""
    start = (folder if "://" in folder else os.path.abspath(folder)).replace("'", "''")

    def placed(line: str) -> str:
        return LOCAL_PATH.sub(lambda found: f"{found[1]}'{os.path.join(start, found[2])}'", line)

    # The last line is the folder's seal.
    kept = [line for line in rules.split("\n")[:-2] if not line.startswith("store ")]
    return "\n".join(placed(line) if line.startswith("load ") else line for line in kept).rstrip() + "\n"


class Result:
    """The tables of a job, its rules and its report. Only jobs make one, and it can be pickled. In a notebook it shows as the report.

    A table comes in the kind of frame that went in first, or as a `pyarrow.Table` if there were only paths. It is
    converted when it is first read. One that the rules do not have is `None`, such as the links of a fusion.
    """

    def __init__(
        self, outcome: _native.Outcome, frames: Frames, more: Iterable[str] = (), folder: str | None = None
    ) -> None:
        self._frames, self._report, self._dumps = frames, outcome.report or "", outcome.dumps
        self._rules = outcome.rules or ""
        if folder is not None:
            self._rules = _away_from(folder, self._rules)
        self._tables = {name: table for name in (*RESULTS, *RELATED, *more) if (table := outcome.table(name))}
        self._given: dict[str, Any] = {}
        warn(outcome.warnings)

    @property
    def matches(self) -> Any:
        """Of a look-up: every row once, with its match."""
        return self._table("matches")

    @property
    def candidates(self) -> Any:
        """Of a look-up with `top`: each row's best candidates."""
        return self._table("candidates")

    @property
    def golden(self) -> Any:
        """One fused row for each entity."""
        return self._table("golden")

    @property
    def clusters(self) -> Any:
        """Every record once, after its `entity_id`, `_source` and `_key`."""
        return self._table("clusters")

    @property
    def links(self) -> Any:
        """The pairs that were linked, with their scores."""
        return self._table("links")

    @property
    def review(self) -> Any:
        """The doubtful pairs, for a person to decide."""
        return self._table("review")

    @property
    def lineage(self) -> Any:
        """Which record each golden value came from, and by which function."""
        return self._table("lineage")

    @property
    def questions(self) -> Any:
        """The pairs whose answers would teach most, the most useful first."""
        return self._table("questions")

    @property
    def values(self) -> Any:
        """Each entity's every distinct phone, e-mail, address, name and source id."""
        return self._table("values")

    @property
    def related(self) -> Any:
        """With `related=True`: the entities that share an address, phone or e-mail, or may match."""
        return self._table("related")

    @property
    def households(self) -> Any:
        """With `related=True`, for people: each entity's household."""
        return self._table("households")

    @property
    def rules(self) -> str:
        """The rule file, with the weights that were learned. `hil.run` takes it."""
        return self._rules

    @property
    def report(self) -> str:
        """The report on the run, as one HTML page that needs no other file."""
        return self._report

    @cached_property
    def dumps(self) -> list[Any]:
        """What the rules would print: each `dump` and bare `select`, in order."""
        return [self._frames.give(table) for table in self._dumps]

    def __getitem__(self, name: str) -> Any:
        """One of the usual tables, or a relation that `tables=` asked for."""
        if name not in self._tables:
            raise KeyError(f"there is no table `{name}`, only {list(self._tables)}; `hil.run` takes more in `tables=`")
        if name not in self._given:
            self._given[name] = self._frames.give(self._tables[name])
        return self._given[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __iter__(self) -> Iterator[str]:
        """The names of its tables."""
        return iter(self._tables)

    def __getstate__(self) -> dict[str, Any]:
        tables = {name: as_arrow(rows) for name, rows in self._tables.items()}
        return self.__dict__ | {"_tables": tables, "_dumps": [as_arrow(rows) for rows in self._dumps]}

    def __repr__(self) -> str:
        return f"<hil.Result with rows: {', '.join(f'{name} {own.num_rows:,}' for name, own in self._tables.items())}>"

    def _repr_html_(self) -> str | None:
        # A frame keeps the report's styles and the notebook's apart. Links within it need a base of their own.
        page = html.escape(self.report.replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = "width: 100%; height: 40rem; border: 0; background: white"
        return f'<iframe title="hil report" sandbox style="{style}" srcdoc="{page}"></iframe>' if page else None

    def _table(self, name: str) -> Any:
        return self[name] if name in self._tables else None
