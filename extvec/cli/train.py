"""extvec train, extvec pairs and extvec encode."""

import argparse
import sys
from dataclasses import fields
from typing import TYPE_CHECKING

from extvec.cli import word2vec_flags
from extvec.cli.common import Commands, add_command, add_reading_arguments
from extvec.errors import ExtvecError
from extvec.training.settings import MODELS, PRESETS, Choices, Settings

if TYPE_CHECKING:
    from extvec.training.prepare import Reading

_CORPUS_HELP = "CoNLL-U, CoNLL-X or (win5) plain text: a file, a folder or -, maybe compressed"


def register(commands: Commands) -> None:
    train = add_command(
        commands,
        "train",
        _train,
        "train skip-gram embeddings",
        "extvec train --model ext corpus.conllu.gz -o vectors",
    )
    train.add_argument("corpus", nargs="*", metavar="CORPUS", help=_CORPUS_HELP)
    train.add_argument(
        "-o", "--output", metavar="OUT", help="write OUT.vec and OUT.extvec (default: CORPUS.MODEL)"
    )
    _add_pair_arguments(train, "default: by the corpus's size, 10 at 20M tokens")
    add = train.add_argument
    add("--preset", choices=list(PRESETS), help="the paper's settings; other flags override them")
    add("--dim", type=int, help="dimensions (default: 300)")
    add("--negative", type=int, help="negatives for each pair (default: 15)")
    add("--epochs", type=int, help="default: by the corpus's size, 5 from 20M tokens")
    add("--sample", type=float, help="subsampling threshold, 0 for none (default: 1e-4 at 20M)")
    add("--alpha", type=float, help="starting rate (default: 0.025; lg and pairs 0.1)")
    add("--seed", type=int, help="with --threads 1, a seed gives the same bytes (default: 1)")
    add("--exact", action="store_true", help="draw negatives for each pair, as word2vec does; slow")
    add("--resume", action="store_true", help="go on from OUT.checkpoint")
    add(
        "--checkpoint-every",
        type=float,
        default=600,
        metavar="SECONDS",
        help="besides after each epoch; 0 for no checkpoints (default: 600)",
    )
    add("--distributed", action="store_true", help="train one model with all ranks of mpiexec")
    word2vec_flags.add_to(train)

    pairs = add_command(
        commands,
        "pairs",
        _pairs,
        "print the target and context of every pair that an epoch trains",
        "extvec pairs --model lg corpus.conllu | head",
    )
    pairs.add_argument("corpus", nargs="+", metavar="CORPUS", help=_CORPUS_HELP)
    _add_pair_arguments(pairs, "default: 1")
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
    _add_corpus_arguments(encode)


def _add_pair_arguments(parser: argparse.ArgumentParser, min_count_default: str) -> None:
    add = parser.add_argument
    add("--model", choices=MODELS, help="default: ext; pairs reads a word2vecf file of pairs")
    add("--min-count", type=int, help=f"leave out rarer words and contexts ({min_count_default})")
    add("--window", type=int, help="win5's widest window (default: 5)")
    add("--keep-case", action="store_true", help="do not lower-case words")
    add("--column", choices=["form", "lemma"], help="where words come from (default: form)")
    add("--no-collapse", dest="collapse", action="store_false", help="leave prepositions as read")
    _add_corpus_arguments(parser)


def _add_corpus_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_arguments(parser)
    add = parser.add_argument
    add("--input-format", choices=["conll", "text"], help="default: told from name and content")
    add("--work-dir", metavar="DIR", help="for working files (default: beside the output)")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")


def _choices(args: argparse.Namespace) -> Choices:
    given = {field.name: getattr(args, field.name, None) for field in fields(Settings)}
    return Choices(getattr(args, "preset", None), **given)


def _reading(args: argparse.Namespace) -> "Reading":
    from extvec.training.prepare import Reading

    return Reading(args.skip_invalid, args.encoding, args.input_format, args.work_dir)


def _train(args: argparse.Namespace) -> None:
    from extvec.parallel import thread_count
    from extvec.training.fit import Running
    from extvec.training.outputs import Outputs, default_stem
    from extvec.training.run import run_training

    word2vec_flags.translate(args)
    if not args.corpus:
        raise ExtvecError("name a corpus: extvec train CORPUS...")
    choices = _choices(args)
    stem = args.output or default_stem(args.corpus[0], choices.before_reading.model)
    run_training(
        args.corpus,
        choices,
        word2vec_flags.with_vocabularies(_reading(args), args),
        Running(
            thread_count(args.threads),
            args.resume,
            args.checkpoint_every,
            args.distributed,
            args.quiet,
        ),
        word2vec_flags.with_files(Outputs.named(stem), args),
    )


def _pairs(args: argparse.Namespace) -> None:
    from extvec.parallel import thread_count
    from extvec.training.pairs import write_pairs
    from extvec.training.prepare import prepare

    threads = thread_count(args.threads)
    quiet = args.quiet or not sys.stderr.isatty()
    settings, dataset = prepare(args.corpus, _choices(args), _reading(args), threads, quiet)
    write_pairs(dataset, settings.window, sys.stdout.buffer)


def _encode(args: argparse.Namespace) -> None:
    from extvec.corpus.encode import keep_encoded

    keep_encoded(
        args.corpus,
        args.output,
        skip_invalid=args.skip_invalid,
        encoding=args.encoding,
        threads=args.threads,
        progress=not args.quiet,
        layout=args.input_format,
        work_dir=args.work_dir,
    )
