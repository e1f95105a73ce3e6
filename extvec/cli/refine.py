"""extvec refine"""

import argparse

from extvec.cli.common import Commands, add_command, add_overwrite
from extvec.cli.vector_source import add_vectors_argument
from extvec.corpus.options import ReadOptions


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "refine",
        run,
        "improve a model or a vector file as --subwords does, and give it a vector for any word",
        "extvec refine glove.6B.300d.txt -o glove\nextvec neighbors glove.extvec uncoffeelike",
    )
    add_vectors_argument(parser, with_what=False)
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="write OUT.vec and OUT.extvec"
    )
    add_overwrite(parser)
    ReadOptions.add_flags(parser, only=["threads", "quiet"])


def run(args: argparse.Namespace) -> None:
    from extvec.training.refine import refine

    refine(
        args.vectors,
        output=args.output,
        limit=args.limit,
        encoding=args.encoding,
        threads=args.threads,
        quiet=args.quiet,
        overwrite=args.overwrite,
    )
