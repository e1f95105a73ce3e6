"""extvec parse"""

import argparse
import sys

from extvec.cli.common import Commands, add_command, add_overwrite
from extvec.corpus.options import ReadOptions
from extvec.parsing import DEFAULT_PARSER

_READING_FLAGS = (
    *("text_field", "metadata", "where", "layout"),
    *("encoding", "input_format", "skip_invalid", "quiet"),
)


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "parse",
        run,
        "parse raw or tokenised text to CoNLL-U, with spaCy",
        "extvec parse articles.txt -o articles.conllu.gz\n"
        "extvec parse novel.txt --layout wrapped -o novel.conllu",
    )
    parser.add_argument(
        "text", nargs="+", metavar="TEXT", help="text or a table: a file, a folder or -"
    )
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE", help="compressed as its name says, or -"
    )
    add_overwrite(parser)
    add_parser_argument(parser)
    ReadOptions.add_flags(parser, only=_READING_FLAGS)
    parser.add_argument(
        "--tokenised", "--tokenized", action="store_true", help="white space separates the tokens"
    )
    parser.add_argument("--no-ids", action="store_true", help="no comments with ids or fields")
    parser.add_argument(
        "--processes", "--threads", type=int, metavar="N", help="default: one a CPU, at most 8"
    )


def add_parser_argument(parser: argparse.ArgumentParser) -> None:
    summary = "a spaCy pipeline (default: %(default)s)"
    parser.add_argument("--parser", default=DEFAULT_PARSER, metavar="NAME_OR_FOLDER", help=summary)


def run(args: argparse.Namespace) -> None:
    from extvec.parsing.parse_files import parse_files

    sentences, tokens = parse_files(
        args.text,
        args.output,
        ReadOptions.from_keywords(vars(args)),
        parser=args.parser,
        tokenised=args.tokenised,
        processes=args.processes,
        ids=not args.no_ids,
    )
    if not args.quiet:
        print(f"wrote {sentences:,} sentences, {tokens:,} tokens", file=sys.stderr)
