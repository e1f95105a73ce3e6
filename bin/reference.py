"""Writes docs/options.md from the declared options, and docs/api.md from the docstrings."""

import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import extvec
from extvec.corpus.options import ReadOptions, TreeOptions
from extvec.options import Option, Options
from extvec.training.options import RunOptions, Settings

DOCS = Path(__file__).resolve().parents[1] / "docs"

OPTIONS_INTRODUCTION = """\
# Training options

This page lists the options of `extvec train`. You need only name a corpus, because every option
has a default, and the [glossary](glossary.md) explains the terms. `extvec COMMAND --help` gives the
flags of the other commands.

In Python, each flag is a keyword of `extvec.train`, with `_` in place of `-`: `--min-count 5` is
`min_count=5`, and `--no-collapse` is `no_collapse=True`. [Training](training.md) describes
`callback`, which is a keyword only, and the flags of word2vec and word2vecf, which also work.
Python writes no files unless you give `output`.

`bin/write-reference` writes this page from the code, so do not edit it by hand."""

API_INTRODUCTION = """\
# Python API

The names on this page are the public ones of the `extvec` package, and every submodule is private.
`help(extvec.NAME)` gives a name's parameters and an example. [Training options](options.md) lists
the keywords of `train`.

Bad input raises `ExtvecError`, which is a `ValueError` whose message names the place and the cause.
A doubtful result comes with an `ExtvecWarning`. An unknown key raises a `KeyError` that suggests
close spellings.

`bin/write-reference` writes this page from the docstrings, so do not edit it by hand."""

GROUPS: dict[type[Options], str] = {
    Settings: "What to learn",
    TreeOptions: "How tokens become words and contexts",
    ReadOptions: "How the corpus is read",
    RunOptions: "How the run goes",
}

# Where a help text states the default, it also says what the default depends on.
STATED_DEFAULT = re.compile(r" \(default: (.*)\)$")
ATTRIBUTES = re.compile(r"^Attributes\n-+\n(.*?)(?:\n\n|\Z)", re.MULTILINE | re.DOTALL)


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(escaped, line))} |" for line in lines)


def escaped(cell: str) -> str:
    return cell.replace("|", r"\|")


def option_row(name: str, option: Option) -> list[str]:
    usage = ", ".join(filter(None, (option.short, option.flag(name))))
    if isinstance(option.default, bool):
        default = "off"
    else:
        default = "none" if option.default is None else str(option.default)
        usage += f" {'|'.join(option.choices) or option.metavar or name.upper()}"
    if stated := STATED_DEFAULT.search(option.help):
        default = stated[1]
    return [f"`{usage}`", default, STATED_DEFAULT.sub("", option.help)]


def options_page() -> Iterator[str]:
    yield OPTIONS_INTRODUCTION
    for group, heading in GROUPS.items():
        own = inspect.get_annotations(group)
        declared = group.declared().items()
        rows = [option_row(name, each) for name, each in declared if each.help and name in own]
        yield f"## {heading}"
        yield table(["Flag", "Default", "Meaning"], rows)


def summary(found: object) -> str:
    return inspect.cleandoc(found.__doc__ or "").partition("\n")[0]


def members(cls: type) -> Iterator[tuple[str, object]]:
    """Methods and properties, without those that scikit-learn adds, which vary with its version."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("extvec")]
    for name in sorted({name for base in bases for name in vars(base)}):
        if not name.startswith("_") and not name.endswith("_request"):
            value = getattr(cls, name, None)
            if callable(value):
                yield f"{name}()", value
            elif inspect.isdatadescriptor(value) or hasattr(value, "func"):
                yield name, value


def attribute_rows(cls: type) -> Iterator[list[str]]:
    section = "".join(ATTRIBUTES.findall(inspect.getdoc(cls) or ""))
    for names, text in re.findall(r"^(\w[\w, ]*).*((?:\n .*)+)", section, re.MULTILINE):
        yield [", ".join(f"`{name.strip()}`" for name in names.split(",")), " ".join(text.split())]


def api_page() -> Iterator[str]:
    public = {name: getattr(extvec, name) for name in sorted(extvec.__all__)}
    classes = {name: found for name, found in public.items() if isinstance(found, type)}
    rows = [[f"`{name}()`", summary(public[name])] for name in public if name not in classes]
    yield API_INTRODUCTION
    yield "## Functions"
    yield table(["Function", "Summary"], rows)
    yield "## Classes"
    for name, cls in classes.items():
        yield f"### {name}"
        yield summary(cls)
        rows = [[f"`{member}`", summary(value)] for member, value in members(cls)]
        if rows := [*attribute_rows(cls), *rows]:
            yield table(["Member", "Summary"], rows)


def pages() -> dict[Path, str]:
    blocks = {"options.md": options_page(), "api.md": api_page()}
    return {DOCS / name: "\n\n".join(page) + "\n" for name, page in blocks.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
