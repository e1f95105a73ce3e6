"""The scores of the standard run under other settings, such as `win5 threads=16 seed=2`."""

import argparse
import ast

import extvec
from benchmarks.standard import SETTINGS, print_header, print_row, scores, uncompressed_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("changes", nargs="*", metavar="KEYWORD=VALUE")
    parser.add_argument("--development", action="store_true", help="the sets to tune on")
    args = parser.parse_args()
    changes = {k: ast.literal_eval(v) for k, v in (change.split("=") for change in args.changes)}
    model = extvec.train(uncompressed_corpus(), args.model, **SETTINGS | changes)
    found = scores(model.words, args.development)
    print_header("Run", *found)
    print_row(" ".join([args.model, *args.changes]), *found.values())


if __name__ == "__main__":
    main()
