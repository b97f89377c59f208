"""Exceptions and warnings. Their texts are the command line's."""

import os
import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class Error(Exception):
    """Something could not be done, and nothing has been changed."""


class InputError(Error, ValueError):
    """The rules, the data, or a file or service that they name are at fault."""


class NotFoundError(Error, LookupError):
    """A store has no such source, record, entity or decision."""


class ConflictError(Error):
    """A decision contradicts another."""


class InUseError(Error):
    """Another process, or another `Store`, has the store open."""


class StorageError(Error):
    """A store's own files cannot be read or written."""


class HilWarning(UserWarning):
    """It did not stop the work, but may not be what was meant."""


def warn(messages: Iterable[str]) -> None:
    """Each is reported at the line that called the package."""
    level, package = 1, os.path.dirname(__file__)
    frame: FrameType | None = sys._getframe()
    while frame and os.path.dirname(frame.f_code.co_filename) == package:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, HilWarning, stacklevel=level)
