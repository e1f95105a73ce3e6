"""What extvec raises and warns of when the cause is the user's to mend."""

import warnings
from collections.abc import Collection
from importlib import import_module
from types import ModuleType


class ExtvecError(ValueError):
    """Bad input or settings. The message names the place and the cause."""


class ExtvecWarning(UserWarning):
    """The work went on, but the result may not be what was meant."""


def warn(message: str) -> None:
    warnings.warn(message, ExtvecWarning, stacklevel=3)


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise ExtvecError(f"{what} must be one of {', '.join(choices)}, not {value!r}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ExtvecError(
            f"this needs {package} ({error}); run: pip install {package} "
            f'(or, in the extvec source folder: pip install ".[{extra}]")'
        ) from error
