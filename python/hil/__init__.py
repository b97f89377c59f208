"""Entity resolution and data fusion: one golden record for each real thing, and the reasons for it.

`dedup`, `link` and `lookup` need no rules and no labels, `fuse` settles rows that share an id, and `run` runs a rule file. Each
takes pandas, Polars or Arrow tables, or paths, and gives a `Result`. A `Store` keeps entities up to date.
`check`, `test`, `fmt`, `explain`, `eval`, `diff`, `audit` and `serve` are the commands of those names.
"""

from hil import _native
from hil._errors import ConflictError, Error, HilWarning, InputError, InUseError, NotFoundError, StorageError
from hil._functions import Function, measure, resolver
from hil._jobs import dedup, fuse, link, lookup, run
from hil._result import Result
from hil._server import Server, serve
from hil._store import Store
from hil._workbench import audit, check, diff, eval, explain, fmt, test

__version__: str = _native.VERSION

__all__ = [
    "ConflictError",
    "Error",
    "Function",
    "HilWarning",
    "InUseError",
    "InputError",
    "NotFoundError",
    "Result",
    "Server",
    "StorageError",
    "Store",
    "audit",
    "check",
    "dedup",
    "diff",
    "eval",
    "explain",
    "fmt",
    "fuse",
    "link",
    "lookup",
    "measure",
    "resolver",
    "run",
    "serve",
    "test",
]

# Tracebacks and pickles then have the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
