"""Continued training of win5: on the second half of the standard corpus, and on a small one."""

import argparse

import extvec
from benchmarks.defaults import tag_agreement, usual_tags
from benchmarks.standard import SETTINGS, data, print_header, print_row, scores
from extvec.corpus.encode import encode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alpha", type=float, nargs="+", default=[None], help="rates to go on at")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--development", action="store_true", help="the sets to tune on")
    args = parser.parse_args()
    shards, ud = sorted((data() / "wiki").glob("*.xz")), data() / "ud"
    treebank = ud / "en_ewt-ud-train.conllu.xz"
    tags = usual_tags(encode(treebank, columns=["pos"]))

    def train(name: str, corpus: object, **options: object) -> extvec.Model:
        model = extvec.train(corpus, "win5", seed=args.seed, threads=1, quiet=True, **options)
        found = scores(model.words, args.development)
        if name == "all ten":
            print_header("Shards", *found)
        print_row(name, *found.values())
        return model

    whole = train("all ten", shards, **SETTINGS)
    half = train("the first five", shards[:5], **SETTINGS)
    for alpha in args.alpha:
        train(
            f"then the last five, at {alpha or 'the default'}", shards[5:], init=half, alpha=alpha
        )
    adapted = {
        "Wikipedia": whole,
        "EWT alone": extvec.train(treebank, "win5", threads=1, quiet=True),
    }
    for alpha in args.alpha:
        name = f"all ten, then EWT, at {alpha or 'the default'}"
        adapted[name] = train(name, treebank, init=whole, alpha=alpha)

    tags = {word: tag for word, tag in tags.items() if word in whole.words}
    print_header("Model", "Neighbours with an EWT word's part of speech", "Nearest to `rude`")
    for name, model in adapted.items():
        nearest = ", ".join(word for word, _ in model.words.most_similar("rude", topn=4))
        print_row(name, tag_agreement(model.words, tags), nearest)


if __name__ == "__main__":
    main()
