"""The one exception and the one warning that Python lacks."""

import inspect
import warnings


class NotFoundError(KeyError, ValueError):
    """An entry, a word, a layer or something else that was asked for is not there."""

    def __str__(self) -> str:
        return ValueError.__str__(self)


class Notice(UserWarning):
    """Tells of something that a call has skipped or assumed."""


def notify(text: str) -> None:
    """Warns at the first line outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "nd4rs":
        frame, level = frame.f_back, level + 1
    warnings.warn(text, Notice, stacklevel=level)
