"""extvec info"""

import argparse
import json

from extvec.cli.common import Commands, add_command
from extvec.errors import warn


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
    from extvec.cli.describe import describe, verify

    facts = describe(args.model, args.encoding)
    if args.verify:
        facts["verified"] = verify(args.model)
        if not facts["verified"]:
            warn(f"{args.model} has no checksums for its files, so only its form was checked")
    if args.json:
        print(json.dumps(facts, indent=1, ensure_ascii=False))
        return
    for name, value in facts.items():
        if isinstance(value, dict):
            print(name)
            for inner_name, inner_value in value.items():
                _print_fact(f"  {inner_name}", inner_value)
        else:
            _print_fact(name, value)


def _print_fact(name: str, value: object) -> None:
    print(f"{name:<18} {_shown(value)}")


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_shown(inner)}" for name, inner in value.items())
    if isinstance(value, list):
        return " ".join(map(_shown, value))
    return f"{value:g}" if isinstance(value, float) else str(value)
