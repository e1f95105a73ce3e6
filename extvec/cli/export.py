"""extvec export"""

import argparse

from extvec.cli.common import Commands, add_command
from extvec.cli.vector_source import add_vectors_argument


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "export",
        run,
        "write a model's vectors to a file, or convert a vector file",
        "extvec export corpus.ext.extvec -o all.vec.gz --what all",
    )
    add_vectors_argument(parser, with_what=False)
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help="compressed if it ends in .gz, .xz or .bz2; - is standard output",
    )
    parser.add_argument(
        "--what",
        choices=["words", "contexts", "all"],
        help="default: a model's words, or every row of a file",
    )
    parser.add_argument(
        "--format",
        choices=["vec", "bin", "glove", "npy"],
        help="word2vec text or binary, text without a header, or NumPy with FILE.keys.txt "
        "(default: as FILE ends, or else vec)",
    )
    parser.add_argument(
        "--layer",
        choices=["embedding", "prediction"],
        help="default: embedding, but prediction for the contexts of win5 and lg",
    )


def run(args: argparse.Namespace) -> None:
    from extvec.loading import export_vectors

    export_vectors(
        args.vectors,
        args.output,
        what=args.what,
        layer=args.layer,
        format=args.format,
        limit=args.limit,
        encoding=args.encoding,
    )
