"""extvec compare"""

import argparse
import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

from extvec.cli.common import Commands, add_command, add_overwrite

if TYPE_CHECKING:
    from extvec.comparison.evidence import Change
    from extvec.comparison.ranking import Comparison

_NEIGHBORS_SHOWN = 7


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "compare",
        run,
        "find the words that two corpora use differently",
        "extvec compare old.ext.extvec new.ext.extvec\n"
        "extvec compare old.ext.extvec new.ext.extvec mouse cell -o moves.png",
    )
    add = parser.add_argument
    add("a", metavar="A", help="a model folder or a vector file")
    add("b", metavar="B", help="another, of the same dimension")
    add("keys", metavar="KEY", nargs="*", help="report on these words (default: the most changed)")
    add("--top", type=int, default=20, metavar="N", help="how many (default: 20; 0 prints all)")
    add(
        "--min-count",
        type=int,
        metavar="N",
        help="rank words seen this often on each side (default: 50, or less in small corpora)",
    )
    add("-o", "--output", metavar="PICTURE", help="draw the first 12 moves: .png, .svg or .pdf")
    add("--names", metavar="A,B", help="what the picture calls the two sides")
    add_overwrite(parser)
    add("--json", action="store_true", help="print a list of objects, most changed first")
    add("--encoding", default="utf-8", help="of a file's keys (default: utf-8)")


def run(args: argparse.Namespace) -> None:
    from extvec.comparison.picture import check_names
    from extvec.comparison.ranking import compare
    from extvec.vectors.drawing import check_picture

    names = None if args.names is None else check_names(args.names.split(","))
    if args.output:
        check_picture(args.output)
    changes = compare(
        args.a, args.b, args.keys, topn=args.top, min_count=args.min_count, encoding=args.encoding
    )
    if args.output:
        changes.plot(args.output, names=names)
    if args.json:
        print(_summary(changes), file=sys.stderr)
        rows = [asdict(change) | {"noise": changes.noise} for change in changes]
        print(json.dumps(rows, ensure_ascii=False))
        return
    print(f"A is {args.a}, B is {args.b}.\n{_summary(changes)}")
    for before, change in zip([None, *changes], changes, strict=False):
        if before and before.beyond_noise and not change.beyond_noise:
            print("\n--- the words above stand out; those below may have changed too ---")
        _print_change(change)


def _summary(changes: "Comparison") -> str:
    seen = f"seen {changes.min_count:,} times or more" if changes.min_count else "listed first"
    lines = [
        f"Ranked the {changes.compared:,} shared words {seen}; {changes.beyond_noise:,} moved far "
        f"more than the others (change over {changes.noise:.1f}).",
        "This is a ranking, not a test: a word with a lower score may have changed too.",
    ]
    if changes.absent_a or changes.absent_b:
        absent = f"{changes.absent_a:,} in A and {changes.absent_b:,} in B"
        lines.append(f"Absent words, whose rows are zeros: {absent}.")
    return "\n".join(lines + [f"{key} is only in {side}." for key, side in changes.only_in.items()])


def _print_change(change: "Change") -> None:
    counts = {"A": change.count_a, "B": change.count_b}
    seen = "".join(f", {count:,} in {side}" for side, count in counts.items() if count is not None)
    print(f"\n{change.key} (change {change.change:.1f}{seen})")
    lists = {
        "near in A": change.neighbors_a[:_NEIGHBORS_SHOWN],
        "near in B": change.neighbors_b[:_NEIGHBORS_SHOWN],
        "gained": change.contexts_gained,
        "lost": change.contexts_lost,
    }
    for title, keys in lists.items():
        if keys:
            print(f"  {title:<10}", *keys)
