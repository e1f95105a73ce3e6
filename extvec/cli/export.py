"""extvec export"""

import argparse
import os

from extvec.cli.common import Commands, add_command, add_overwrite
from extvec.cli.vector_source import add_vectors_argument, vectors_of
from extvec.errors import ExtvecError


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
        choices=["vec", "bin", "glove", "tsv", "csv", "npy", "projector", "model2vec"],
        help="word2vec text or binary, text without a header, a table, NumPy with "
        "FILE.keys.txt, TensorBoard's projector with FILE.metadata.tsv, or a folder for "
        "model2vec and sentence-transformers (default: as FILE ends, or else vec)",
    )
    add_overwrite(parser)
    parser.add_argument(
        "--layer",
        choices=["embedding", "prediction"],
        help="default: embedding, but prediction for contexts that only it holds",
    )


def run(args: argparse.Namespace) -> None:
    from extvec.models.loading import load_model
    from extvec.storage.reading import display_name

    if os.path.isdir(args.vectors):
        model, what = load_model(args.vectors), args.what or "words"
        model.export(args.output, what, args.format, layer=args.layer, limit=args.limit)
    elif args.layer:
        raise ExtvecError(f"{display_name(args.vectors)}: --layer needs a model folder")
    else:
        args.what = None if args.what == "all" else args.what
        vectors_of(args).save(args.output, args.format)
