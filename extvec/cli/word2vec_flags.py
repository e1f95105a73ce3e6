"""word2vec's and word2vecf's spellings of the flags of `extvec train`, for existing scripts."""

import argparse
from pathlib import Path

from extvec.errors import ExtvecError

_SPELLINGS = {
    "dim": (int, "-size"),
    "epochs": (int, "-iter"),
    "window": (int, "-window"),
    "negative": (int, "-negative"),
    "threads": (int, "-threads"),
    "min_count": (int, "-min-count"),
    "sample": (float, "-sample"),
    "alpha": (float, "-alpha"),
}


def add_to(parser: argparse.ArgumentParser) -> None:
    others = ", ".join(spelling for _, spelling in _SPELLINGS.values())
    add = parser.add_argument_group(
        "as in word2vec and word2vecf", f"Also: -iters, {others},\n-debug and -hs 0."
    ).add_argument
    add("-train", metavar="FILE", help="text trains win5; with -wvocab, -cvocab or -dumpcv, pairs")
    add("-output", dest="vector_file", metavar="FILE", help="the word vectors' exact name")
    add("-binary", type=int, choices=[0, 1], default=0, help="1 for word2vec's binary format")
    add("-cbow", type=int, help="1 for --model cbow (default: skip-gram)")
    add("-classes", type=int, metavar="N", help="write each word's k-means class, not its vector")
    add("-dumpcv", dest="context_vector_file", metavar="FILE", help="write the context vectors too")
    add("-save-vocab", dest="count_file", metavar="FILE", help="write the words and their counts")
    add("-read-vocab", dest="word_list", metavar="FILE", help="train only the words listed")
    add("-wvocab", metavar="FILE", help="train only the words listed")
    add("-cvocab", dest="context_list", metavar="FILE", help="train only the contexts listed")
    for name, (kind, spelling) in _SPELLINGS.items():
        add(spelling, dest=name, type=kind, help=argparse.SUPPRESS)
    add("-iters", dest="epochs", type=int, help=argparse.SUPPRESS)
    for name in ("hs", "debug"):
        add(f"-{name}", type=int, help=argparse.SUPPRESS)


def translate(args: argparse.Namespace) -> None:
    """Fill in the usual flags from these."""
    from extvec.corpus.sources import has_conll_suffix

    if args.hs:
        raise ExtvecError(
            "extvec trains with negative sampling only, not hierarchical softmax; use -hs 0"
        )
    if args.cbow is not None and args.model and (args.model == "cbow") != bool(args.cbow):
        raise ExtvecError(f"-cbow {args.cbow} contradicts --model {args.model}")
    if args.cbow:
        args.model = "cbow"
    if args.train:
        args.corpus.append(args.train)
        args.no_tokenize = args.no_tokenize or (None if args.tokenize else True)
        if not (args.model or args.init) and not has_conll_suffix(Path(args.train)):
            is_word2vecf = args.wvocab or args.context_list or args.context_vector_file
            args.model = "pairs" if is_word2vecf else "win5"
    if args.context_list and args.model != "pairs":
        raise ExtvecError("-cvocab needs a file of pairs (--model pairs)")
    if (args.wvocab or args.context_list) and args.min_count is None:
        args.min_count = 1  # the lists are the cut-off
    args.word_list = args.wvocab or args.word_list
    args.output = args.output or args.vector_file
    args.quiet = args.quiet or args.debug == 0
