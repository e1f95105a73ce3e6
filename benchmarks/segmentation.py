"""How the tokens that extvec finds in raw text agree with a treebank's."""

from itertools import accumulate, pairwise

import conllu

from benchmarks.standard import data, print_header, print_row
from extvec.corpus.options import TreeOptions
from extvec.corpus.tokenizer import tokenize
from extvec.storage.reading import open_input


def spans(tokens: list[str]) -> set[tuple[int, int]]:
    return set(pairwise(accumulate(map(len, tokens), initial=0)))


def main() -> None:
    print_header("Treebank", "Tokens", "Precision", "Recall", "F1")
    for path in sorted(data().glob("ud/**/zh_gsd*.conllu*")):
        shared = found = wanted = 0
        with open_input(path) as stream:
            for tree in conllu.parse(stream.read().decode()):
                theirs = spans([token["form"].replace(" ", "") for token in tree])
                ours = spans(tokenize(tree.metadata["text"], TreeOptions()))
                shared += len(ours & theirs)
                found, wanted = found + len(ours), wanted + len(theirs)
        f1 = 2 * shared / (found + wanted)
        print_row(path.name, f"{wanted:,}", shared / found, shared / wanted, f1)


if __name__ == "__main__":
    main()
