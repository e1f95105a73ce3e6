"""extvec parse"""

import argparse
import sys

from extvec.cli.common import Commands, add_command, add_overwrite
from extvec.parsing import DEFAULT_PARSER, LAYOUTS


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "parse",
        run,
        "parse raw or tokenised text to CoNLL-U, with spaCy",
        "extvec parse articles.txt -o articles.conllu.gz\n"
        "extvec parse novel.txt --layout wrapped -o novel.conllu",
    )
    parser.add_argument("text", nargs="+", metavar="TEXT", help="a file, a folder or -")
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE", help="compressed as its name says, or -"
    )
    add_overwrite(parser)
    add_parser_argument(parser)
    parser.add_argument(
        "--layout",
        choices=LAYOUTS,
        help="paragraphs: a line holds whole sentences; sentences: a line is one (the default with "
        "--tokenised); wrapped: only a blank line ends a paragraph (default: told from the text)",
    )
    parser.add_argument(
        "--tokenised", "--tokenized", action="store_true", help="white space separates the tokens"
    )
    parser.add_argument("--no-ids", action="store_true", help="no newdoc and sent_id comments")
    parser.add_argument("--encoding", default="utf-8", help="of the text (default: utf-8)")
    parser.add_argument(
        "--processes", "--threads", type=int, metavar="N", help="default: one a CPU, at most 8"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")


def add_parser_argument(parser: argparse.ArgumentParser) -> None:
    summary = "a spaCy pipeline (default: %(default)s)"
    parser.add_argument("--parser", default=DEFAULT_PARSER, metavar="NAME_OR_FOLDER", help=summary)


def run(args: argparse.Namespace) -> None:
    from extvec.parsing.parse_files import parse_files

    sentences, tokens = parse_files(
        args.text,
        args.output,
        parser=args.parser,
        layout=args.layout,
        tokenised=args.tokenised,
        encoding=args.encoding,
        processes=args.processes,
        ids=not args.no_ids,
        progress=not args.quiet,
    )
    if not args.quiet:
        print(f"wrote {sentences:,} sentences, {tokens:,} tokens", file=sys.stderr)
