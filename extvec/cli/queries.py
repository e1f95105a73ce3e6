"""extvec neighbors, analogy, similarity, lookup, contexts and fillers."""

import argparse
import json
import sys
from collections.abc import Sequence

from extvec.cli.common import Commands, add_command
from extvec.cli.vector_source import add_vectors_argument, vectors_of


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "neighbors",
        _neighbors,
        "print the keys nearest to each key, by cosine",
        "extvec neighbors corpus.ext.extvec cup coffee",
    )
    add_vectors_argument(parser)
    parser.add_argument("keys", metavar="KEY", nargs="+")
    _add_ranking_arguments(parser)

    parser = add_command(
        commands,
        "analogy",
        _analogy,
        "answer: A is to B as C is to what?",
        "extvec analogy corpus.ext.vec man king woman",
    )
    add_vectors_argument(parser)
    for name in "abc":
        parser.add_argument(name, metavar=name.upper())
    parser.add_argument(
        "--method", choices=["add", "mul"], default="add", help="3CosAdd (default) or 3CosMul"
    )
    _add_ranking_arguments(parser)

    parser = add_command(
        commands,
        "contexts",
        _contexts,
        "print the contexts that each word most predicts",
        "extvec contexts corpus.ext.extvec coffee",
    )
    add_vectors_argument(parser, with_what=False)
    parser.add_argument("keys", metavar="WORD", nargs="+")
    _add_ranking_arguments(parser)

    parser = add_command(
        commands,
        "fillers",
        _fillers,
        "print the words that best fill each context",
        "extvec fillers corpus.ext.extvec dobj_inv_drink",
    )
    add_vectors_argument(parser, with_what=False)
    parser.add_argument("keys", metavar="CONTEXT", nargs="+")
    _add_ranking_arguments(parser)

    parser = add_command(
        commands,
        "similarity",
        _similarity,
        "print the cosine of two keys",
        "extvec similarity corpus.ext.vec cup mug",
    )
    add_vectors_argument(parser)
    for name in "ab":
        parser.add_argument(name, metavar=name.upper())

    parser = add_command(
        commands, "lookup", _lookup, "print each key's vector", "extvec lookup corpus.ext.vec cup"
    )
    add_vectors_argument(parser)
    parser.add_argument("keys", metavar="KEY", nargs="+")


def _add_ranking_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--top", type=int, default=10, metavar="N", help="how many (default: 10; 0 prints all)"
    )
    parser.add_argument("--json", action="store_true", help="print {query: {key: score}}")


def _top(args: argparse.Namespace) -> int:
    return args.top or sys.maxsize


def _neighbors(args: argparse.Namespace) -> None:
    _print(args, args.keys, vectors_of(args).neighbors(args.keys, _top(args)))


def _analogy(args: argparse.Namespace) -> None:
    answers = vectors_of(args).analogy(args.a, args.b, args.c, _top(args), args.method)
    _print(args, [f"{args.a} {args.b} {args.c}"], [answers])


def _contexts(args: argparse.Namespace) -> None:
    from extvec.loading import load_predictor

    source = load_predictor(args.vectors, args.limit, args.encoding)
    _print(args, args.keys, [source.predict_contexts(key, _top(args)) for key in args.keys])


def _fillers(args: argparse.Namespace) -> None:
    from extvec.loading import load_predictor

    source = load_predictor(args.vectors, args.limit, args.encoding)
    _print(args, args.keys, [source.predict_words(key, _top(args)) for key in args.keys])


def _similarity(args: argparse.Namespace) -> None:
    print(f"{vectors_of(args).similarity(args.a, args.b):.4f}")


def _lookup(args: argparse.Namespace) -> None:
    vectors = vectors_of(args)
    for row in [vectors.index(key) for key in args.keys]:
        print(vectors.keys[row], *vectors.matrix[row])


def _print(
    args: argparse.Namespace, queries: Sequence[str], rankings: list[list[tuple[str, float]]]
) -> None:
    """One query gets `key<TAB>score` lines; several get the query in front."""
    results = zip(queries, rankings, strict=True)
    if args.json:
        print(json.dumps({query: dict(best) for query, best in results}, ensure_ascii=False))
        return
    for query, ranking in results:
        front = f"{query}\t" if len(queries) > 1 else ""
        for key, score in ranking:
            print(f"{front}{key}\t{score:.4f}")
