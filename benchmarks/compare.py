"""Whether `extvec compare` finds planted changes, and how many words it marks without any.

Usage: python -m benchmarks.compare [MODEL...] [--seed N]

The standard corpus is cut into halves, article by article. In a copy of the second half, ten words
each take over all uses of another word. Each half is trained with the defaults and its own seed.
"""

import argparse
import random
from pathlib import Path

import extvec
from benchmarks.standard import MODELS, WORK, print_header, print_row, uncompressed_corpus

PLANTED = 10
COUNTS = range(200, 2001)  # of the planted words and those that they take over, in the second half


def write_halves(folder: Path, seed: int) -> None:
    rng = random.Random(seed)
    with (
        open(uncompressed_corpus(), "rb") as whole,
        open(folder / "a.conllu", "wb") as a,
        open(folder / "b.conllu", "wb") as b,
    ):
        half = a
        for line in whole:
            if line.startswith(b"# newdoc"):
                half = rng.choice([a, b])
            half.write(line)


def choose_takeovers(model: extvec.Model, seed: int) -> dict[str, str]:
    """Each word that vanishes, and the word that gets its uses."""
    counts = zip(model.word_keys, model.word_counts.tolist(), strict=True)
    candidates = sorted(word for word, count in counts if word.isalpha() and count in COUNTS)
    chosen = random.Random(seed).sample(candidates, 2 * PLANTED)
    return dict(zip(chosen[:PLANTED], chosen[PLANTED:], strict=True))


def write_planted(folder: Path, takeovers: dict[str, str]) -> None:
    with (
        open(folder / "b.conllu", encoding="utf-8") as b,
        open(folder / "planted.conllu", "w", encoding="utf-8") as planted,
    ):
        for line in b:
            fields = line.split("\t", 2)
            if len(fields) == 3 and (word := takeovers.get(fields[1].lower())):
                line = f"{fields[0]}\t{word}\t{fields[2]}"
            planted.write(line)


def trained(folder: Path, half: str, name: str, seed: int) -> extvec.Model:
    path = folder / f"{half}.{name}.extvec"
    if not path.exists():
        extvec.train(folder / f"{half}.conllu", name, seed=seed, quiet=True).save(path)
    return extvec.load_model(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--seed", type=int, default=7, help="of the halves, words and training")
    args = parser.parse_args()
    folder = WORK / f"compare-{args.seed}"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "b.conllu").exists():
        write_halves(folder, args.seed)

    print_header(
        *("Model", "Words compared", "Planted, in the first 20", "Planted, above the line"),
        *("Their ranks", "Nothing planted: above the line"),
    )
    for name in args.models:
        a, b = trained(folder, "a", name, args.seed), trained(folder, "b", name, args.seed + 1)
        takeovers = choose_takeovers(b, args.seed)
        if not (folder / "planted.conllu").exists():
            write_planted(folder, takeovers)
        changes = extvec.compare(a, trained(folder, "planted", name, args.seed + 2), topn=1000)
        ranks = [rank for rank, each in enumerate(changes, 1) if each.key in takeovers.values()]
        print_row(
            name,
            f"{changes.compared:,}",
            sum(rank <= 20 for rank in ranks),
            sum(rank <= changes.beyond_noise for rank in ranks),
            " ".join(map(str, ranks)),
            extvec.compare(a, b).beyond_noise,
        )


if __name__ == "__main__":
    main()
