"""Declares an option once, for the command line, the Python API and stored files.

Options are fields of frozen dataclasses. This is free of NumPy, so that `--help` comes at once.
"""

import argparse
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

from extvec.errors import ExtvecError, check_choice

OVERWRITE_HELP = "replace whatever has the output's name, unless it is an input"

T = TypeVar("T", bound="Options")


@dataclass(frozen=True)
class Option:
    default: Any
    help: str  # with none, it is neither a flag nor a keyword
    type: Callable[[Any], Any] | None = None  # turns text, or a keyword's value, into the field's
    choices: Collection[str] = ()
    bounds: tuple[float, float] | None = None
    metavar: str | None = None
    short: str | None = None
    repeated: bool = False  # the flag may be, and the keyword takes one value or a list

    def keyword(self, name: str) -> str:
        return f"no_{name}" if self.default is True else name

    def flag(self, name: str) -> str:
        return "--" + self.keyword(name).replace("_", "-")

    def checked(self, name: str, value: Any) -> Any:
        if isinstance(self.default, bool):
            return bool(value)
        if self.repeated:
            return (value,) if isinstance(value, str) else tuple(value)
        if self.choices:
            check_choice(self.flag(name), value, self.choices)
        if self.bounds:
            low, high = self.bounds
            kind, noun = (Integral, "a whole number") if self.type is int else (Real, "a number")
            if not isinstance(value, kind) or not low <= value <= high:  # type: ignore[operator]
                raise ExtvecError(
                    f"{self.flag(name)} must be {noun} from {low:,} to {high:,}, not {value!r}"
                )
        return self.type(value) if self.type else value


def option(default: Any, help: str = "", **details: Any) -> Any:
    """A field of an Options class. `details` are Option's."""
    return field(default=default, metadata={"option": Option(default, help, **details)})


@dataclass(frozen=True)
class Options:
    @classmethod
    def declared(cls) -> dict[str, Option]:
        """The class's own options, then those that it inherits."""
        ordered = sorted(fields(cls), key=lambda each: each.name not in cls.__annotations__)
        return {each.name: each.metadata["option"] for each in ordered if each.metadata}

    @classmethod
    def keywords(cls) -> dict[str, Option]:
        return {each.keyword(name): each for name, each in cls.declared().items() if each.help}

    @classmethod
    def add_flags(cls, parser: argparse.ArgumentParser, only: Collection[str] = ()) -> None:
        """A flag that is not given is None, under its keyword's name."""
        for name, each in cls.declared().items():
            if each.help and (name in only or not only):
                kind: dict[str, Any] = {"action": "store_true", "default": None}
                if not isinstance(each.default, bool):
                    choices = list(each.choices) or None
                    kind = {"type": each.type, "choices": choices, "metavar": each.metavar}
                    kind["action"] = "append" if each.repeated else "store"
                spellings = filter(None, (each.short, each.flag(name)))
                parser.add_argument(*spellings, help=each.help, **kind)

    @classmethod
    def given(cls, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """The checked values of the fields that these keywords set. None sets nothing."""
        return {
            name: each.checked(name, not value if each.default is True else value)
            for name, each in cls.declared().items()
            if (value := keywords.get(each.keyword(name))) is not None
        }

    @classmethod
    def from_keywords(cls: type[T], keywords: Mapping[str, Any]) -> T:
        return cls(**cls.given(keywords))

    @classmethod
    def from_stored(cls: type[T], stored: Mapping[str, Any]) -> T:
        """Undoes `to_stored`. An option that is newer than the file takes its default."""
        values = {}
        for name, each in cls.declared().items():
            value = stored.get(name, each.default)
            values[name] = None if value is None is each.default else each.checked(name, value)
        return cls(**values)

    def to_stored(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared()}
