"""extvec info"""

import argparse
import json

from extvec.cli.common import Commands, add_command
from extvec.errors import warn

_MOST_NUMBERS = 10  # of a list, in the text form


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "info",
        run,
        "describe a vector file, or anything that extvec has stored",
        "extvec info corpus.ext.extvec",
    )
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a model folder, vector file, encoded corpus, checkpoint, PropStore, classifier or "
        "coreference model",
    )
    parser.add_argument("--encoding", default="utf-8", help="of a file's keys (default: utf-8)")
    parser.add_argument("--verify", action="store_true", help="check every byte against checksums")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    from extvec.cli.describe import describe

    facts = describe(args.model, args.encoding, args.verify)
    if facts.get("verified") is False:
        warn(f"{args.model} has no checksums for its files, so only its form was checked")
    if args.json:
        print(json.dumps(facts, indent=1, ensure_ascii=False))
    else:
        _print_facts(facts)


def _print_facts(facts: dict[str, object], indent: str = "") -> None:
    for name, value in facts.items():
        if isinstance(value, dict):
            print(indent + name)
            _print_facts(value, indent + "  ")
        else:
            print(f"{indent + name:<18} {_shown(value)}".rstrip())


def _shown(value: object) -> str:
    if not isinstance(value, list):
        return f"{value:g}" if isinstance(value, float) else str(value)
    if len(value) > _MOST_NUMBERS and not isinstance(value[0], str):
        return f"{_shown(value[:3])} ... {_shown(value[-3:])} ({len(value):,} in all)"
    return " ".join(map(_shown, value))
