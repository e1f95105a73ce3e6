"""What the commands share."""

import argparse
from collections.abc import Callable
from typing import TypeAlias

from extvec.options import OVERWRITE_HELP

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_group(commands: Commands, name: str, summary: str, metavar: str, example: str) -> Commands:
    """A command, such as `eval`, that only holds others."""
    return _add_parser(commands, name, summary, example).add_subparsers(metavar=metavar)


def add_command(
    commands: Commands,
    name: str,
    run: Callable[[argparse.Namespace], None],
    summary: str,
    example: str,
) -> argparse.ArgumentParser:
    parser = _add_parser(commands, name, summary, example)
    parser.set_defaults(run=run)
    return parser


def _add_parser(
    commands: Commands, name: str, summary: str, example: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name,
        help=summary,
        description=summary,
        epilog="example:\n  " + example.replace("\n", "\n  "),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        # An abbreviation that works today would break when a later release adds a flag.
        allow_abbrev=False,
    )
    parser.set_defaults(command=parser)
    return parser


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    """For every command that writes. `main` hands it to storage/guard.py."""
    parser.add_argument("--overwrite", action="store_true", help=OVERWRITE_HELP)
