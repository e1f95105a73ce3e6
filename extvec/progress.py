"""Progress and notes, on standard error."""

import sys
from typing import Any, NoReturn

from tqdm import tqdm

from extvec.errors import in_callers_terms


def progress_bar(task: str, quiet: bool, unit: str = " tokens", **options: Any) -> "tqdm[NoReturn]":
    """In a log file, the bar takes a line every ten seconds."""
    return tqdm(
        desc=task,
        unit=unit,
        unit_scale=True,
        disable=quiet or not sys.stderr,
        dynamic_ncols=True,
        miniters=0,
        smoothing=0.05,
        mininterval=0.2 if sys.stderr and sys.stderr.isatty() else 10,
        **options,
    )


def note(message: str, quiet: bool) -> None:
    if sys.stderr and not quiet:
        tqdm.write(in_callers_terms(message), sys.stderr)
