"""extvec coref evaluate | ablate | train | predict"""

import argparse
import json
import sys
from typing import Any

import extvec
from extvec.cli.common import Commands, add_command, add_group, add_overwrite
from extvec.storage.writing import check_folder

_SYSTEMS = "lemma, dsm, embeddings, avc, mvc, sdsm, best-without-sdsm or best"
_SPLIT_HELP = "what a fold holds out (default: topics, or documents if there is one topic)"


def register(commands: Commands) -> None:
    actions = add_group(
        commands,
        "coref",
        "judge whether event mentions corefer",
        "ACTION",
        "extvec coref train ECB --store wiki.store -o events.coref\n"
        "extvec coref predict events.coref mentions.csv --store wiki.store",
    )

    evaluate = add_command(
        actions,
        "evaluate",
        _evaluate,
        "cross-validate every system, or score on ECB+'s standard split",
        "extvec coref evaluate ECB --store wiki.store --vectors wiki.ext.extvec\n"
        "extvec coref evaluate ECB+ --store wiki.store --vectors wiki.ext.extvec --split standard",
    )
    _add_inputs(evaluate)
    evaluate.add_argument("--system", action="append", help=f"{_SYSTEMS} (default: all)")
    _add_folds(evaluate, "standard")
    evaluate.add_argument("--chains", action="store_true", help="print MUC, B3, CEAF-e, CoNLL F1")

    ablate = add_command(
        actions,
        "ablate",
        _ablate,
        "rank the matrices of sdsm by forward selection",
        "extvec coref ablate ECB --store wiki.store --split topics",
    )
    _add_inputs(ablate, vectors=False)
    _add_folds(ablate)

    train = add_command(
        actions,
        "train",
        _train,
        "train a system on mentions with chains, and save it",
        "extvec coref train ECB --store wiki.store -o events.coref",
    )
    _add_inputs(train)
    train.add_argument("-o", "--output", required=True, metavar="MODEL", help="a folder to write")
    add_overwrite(train)
    train.add_argument("--system", default="best", help=f"{_SYSTEMS} (default: best)")
    train.add_argument("--seed", type=int, default=0)

    predict = add_command(
        actions,
        "predict",
        _predict,
        "score pairs of mentions and group them into chains",
        "extvec coref predict events.coref mentions.csv --store wiki.store",
    )
    predict.add_argument("model", metavar="MODEL")
    _add_inputs(predict)
    predict.add_argument("--pairs", action="store_true", help="print pairs' scores, not chains")
    predict.add_argument("--json", action="store_true", help="print both, as JSON")
    mismatch = "accept another store, vectors or parser than the model was trained with"
    predict.add_argument("--allow-mismatch", action="store_true", help=mismatch)

    for parser in (evaluate, train, predict):
        parser.add_argument(
            "--find-topics",
            action="store_true",
            help="cluster the documents by their text, and compare mentions within those topics",
        )

    score = add_command(
        actions,
        "score",
        _score,
        "give MUC, B3, CEAF-e and CoNLL F1 of any system's chains",
        "extvec coref score mentions.csv predicted.json",
    )
    score.add_argument("mentions", metavar="MENTIONS", help="with the true chains")
    score.add_argument("chains", metavar="CHAINS", help="JSON, as `predict --json` prints it")
    score.add_argument("--encoding", default="utf-8", help="of the mentions (default: utf-8)")
    score.add_argument("--json", action="store_true")


def _add_inputs(parser: argparse.ArgumentParser, vectors: bool = True) -> None:
    parser.add_argument(
        "mentions",
        metavar="MENTIONS",
        help="the folder of ECB or ECB+, or a table with the columns sentence and event "
        "(and perhaps id, topic, document, chain)",
    )
    parser.add_argument("--store", required=True, help="from `extvec propstore build`")
    if vectors:
        parser.add_argument("--vectors", help="a model folder or a vector file")
    parser.add_argument("--parser", metavar="P", help="a spaCy pipeline (default: en_core_web_sm)")
    parser.add_argument("--wordnet", metavar="DIR", help="default: look in the usual places")
    parser.add_argument("--encoding", default="utf-8", help="of the mentions (default: utf-8)")


def _add_folds(parser: argparse.ArgumentParser, *more: str) -> None:
    splits = ["topics", "documents", "pairs", *more]
    parser.add_argument("--split", action="append", choices=splits, help=_SPLIT_HELP)
    parser.add_argument("--folds", type=int, default=5, help="default: 5")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")


def _inputs(args: argparse.Namespace) -> dict[str, Any]:
    names = "store", "vectors", "parser", "wordnet", "find_topics", "allow_mismatch"
    given = {name: getattr(args, name, None) for name in names}
    mentions = extvec.read_mentions(args.mentions, encoding=args.encoding)
    return {"mentions": mentions} | {name: v for name, v in given.items() if v is not None}


def _folds(args: argparse.Namespace) -> dict[str, Any]:
    shown = sys.stderr.isatty()
    return {"splits": args.split, "folds": args.folds, "seed": args.seed, "progress": shown}


def _print_scores(scores: Any, as_json: bool, chains: bool) -> None:
    from extvec.coref.display import chain_table, pair_table

    table = chain_table if chains else pair_table
    rows = scores if isinstance(scores, list) else [scores]
    print(json.dumps(scores, indent=1) if as_json else table(rows))


def _evaluate(args: argparse.Namespace) -> None:
    rows = extvec.evaluate_coref(**_inputs(args), **_folds(args), systems=args.system)
    _print_scores(rows, args.json, args.chains or rows[0]["split"] == "standard")


def _score(args: argparse.Namespace) -> None:
    from extvec.coref.read import read_chains

    mentions = extvec.read_mentions(args.mentions, encoding=args.encoding)
    _print_scores(extvec.score_coref(mentions, read_chains(args.chains)), args.json, chains=True)


def _ablate(args: argparse.Namespace) -> None:
    _print_scores(extvec.ablate_coref(**_inputs(args), **_folds(args)), args.json, chains=False)
    print("these folds also chose the matrices, so the scores only rank them", file=sys.stderr)


def _train(args: argparse.Namespace) -> None:
    check_folder(args.output, "coref")
    extvec.train_coref(**_inputs(args), system=args.system, seed=args.seed).save(args.output)
    print(f"wrote {args.output}", file=sys.stderr)


def _predict(args: argparse.Namespace) -> None:
    from extvec.coref import display

    model, inputs = extvec.load_coref(args.model), _inputs(args)
    result = model.predict(**inputs)
    if args.json:
        print(json.dumps(display.as_json(result)))
    else:
        lines = (
            display.pair_lines(result)
            if args.pairs
            else display.chain_lines(result, inputs["mentions"])
        )
        sys.stdout.writelines(f"{line}\n" for line in lines)
