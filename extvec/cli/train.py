"""extvec train, extvec pairs and extvec encode. Their flags are declared as options."""

import argparse
import sys
from dataclasses import replace

from extvec.cli import word2vec_flags
from extvec.cli.common import Commands, add_command, add_overwrite
from extvec.corpus.options import ReadOptions, TreeOptions
from extvec.errors import ExtvecError
from extvec.training.options import RunOptions, Settings

_CORPUS_HELP = "CoNLL-U, plain text or a table of texts: a file, a folder or -, maybe compressed"


def register(commands: Commands) -> None:
    train = add_command(
        commands,
        "train",
        _train,
        "train word embeddings",
        "extvec train --model ext corpus.conllu.gz -o vectors",
    )
    train.add_argument("corpus", nargs="*", metavar="CORPUS", help=_CORPUS_HELP)
    Settings.add_flags(train)
    RunOptions.add_flags(train)
    word2vec_flags.add_to(train)

    pairs = add_command(
        commands,
        "pairs",
        _pairs,
        "print the target and context of every pair that an epoch trains",
        "extvec pairs --model lg corpus.conllu | head",
    )
    pairs.add_argument("corpus", nargs="+", metavar="CORPUS", help=_CORPUS_HELP)
    Settings.add_flags(pairs, only=["model", "min_count", "window", *TreeOptions.declared()])
    RunOptions.add_flags(pairs, only=["parser", *ReadOptions.declared()])
    pairs.set_defaults(min_count=1)

    encode = add_command(
        commands,
        "encode",
        _encode,
        "read a corpus once, into a folder that any command takes as CORPUS",
        "extvec encode wiki/ -o wiki.corpus\nextvec train --model lg wiki.corpus",
    )
    encode.add_argument("corpus", nargs="+", metavar="CORPUS", help=_CORPUS_HELP)
    encode.add_argument("-o", "--output", required=True, metavar="FOLDER")
    add_overwrite(encode)
    ReadOptions.add_flags(encode)
    TreeOptions.add_flags(encode, only=["tokenize", "no_tokenize"])


def _train(args: argparse.Namespace) -> None:
    from extvec.training.outputs import default_name
    from extvec.training.run import run_training

    word2vec_flags.translate(args)
    if not args.corpus:
        raise ExtvecError("name a corpus: extvec train CORPUS...")
    settings = Settings.from_keywords(vars(args))
    run = RunOptions.from_keywords(vars(args))
    run_training(args.corpus, settings, run, default_name(args.corpus[0]))


def _pairs(args: argparse.Namespace) -> None:
    from extvec.training.inputs import Input
    from extvec.training.prepare import count, transform
    from extvec.training.ranks import Ranks

    args.quiet = args.quiet or not sys.stderr.isatty()
    settings, run = Settings.from_keywords(vars(args)), RunOptions.from_keywords(vars(args))
    text = Input(args.corpus, settings, run, Ranks())
    settings = replace(settings, tokenize=settings.tokenize or text.is_tokenized)
    words, _ = transform(text, settings, run, Ranks.comm)
    count(words, settings, run).write_pairs(settings.window, sys.stdout.buffer)


def _encode(args: argparse.Namespace) -> None:
    from extvec.corpus.encode import save_encoded

    options = ReadOptions.from_keywords(vars(args))
    save_encoded(args.corpus, args.output, options, TreeOptions.from_keywords(vars(args)))
