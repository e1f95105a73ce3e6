"""Expectations and word sketches for a terminal, and a sketch as one HTML page."""

import re
from collections.abc import Callable, Iterator
from html import escape
from itertools import zip_longest
from typing import Any

from wcwidth import ljust, width

from extvec.sdsm.examples import as_line
from extvec.sdsm.sketch import Collocate, contrast, scores

_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f]")
_PAGE = """<!doctype html>
<meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; margin: 1em }}
main {{ display: grid; grid: auto / repeat(auto-fill, minmax({ems}em, 1fr)); gap: 1em 2.5em }}
h2 {{ font-size: 1em; border-bottom: 2px solid steelblue; margin-bottom: .3em }}
small, p {{ color: gray; font-weight: normal; overflow-wrap: anywhere }}
details p {{ color: inherit; font-size: .9em; margin: .2em 0 .4em 1.1em; clear: both }}
summary {{ cursor: pointer; clear: both }} summary:only-child {{ list-style: none; cursor: auto }}
pre {{ float: right; margin: 0; line-height: 1.5rem }}
.first {{ background: #4682b430 }} .second {{ background: #ff8c0030 }}
</style>
<h1 dir="auto">{title}</h1><p>{legend}</p>
<main>{sections}</main>
"""


def _figures(entry: Collocate) -> str:
    cells = (f"{n:6} {score:4.1f}" if n else "     -    -" for n, score in scores(entry))
    return " |".join(cells)


def _examples(entry: Collocate, mark: str, quote: Callable[[str], str] = str) -> Iterator[str]:
    for example in entry.get("examples", []) + entry.get("examples_versus", []):
        yield as_line(example, mark, quote)


def as_text(text: str) -> str:
    """Control characters spelled out as they will be printed, so that widths can be measured."""
    return _CONTROL_CHARACTERS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _block(group: list[Collocate]) -> list[str]:
    relation, heading = group[0]["relation"], group[0]["heading"]
    lines = [relation if heading == relation else f"{heading} ({relation})"]
    words = [as_text(entry["word"]) for entry in group]
    word_width = max(14, *map(width, words))
    for word, entry in zip(words, group, strict=True):
        lines.append(f"  {ljust(word, word_width)}{_figures(entry)}")
        lines += [f"      {example}" for example in _examples(entry, "[{}]")]
    return [as_text(line) for line in lines]


def as_columns(groups: list[list[Collocate]], page_width: int) -> Iterator[str]:
    """The relations side by side, as many as fit, each band after a blank line."""
    blocks = [_block(group) for group in groups]
    block_width = max((width(line) for block in blocks for line in block), default=0) + 3
    across = max(1, (page_width + 3) // block_width)
    for first in range(0, len(blocks), across):
        yield ""
        for cells in zip_longest(*blocks[first : first + across], fillvalue=""):
            yield "".join(ljust(cell, block_width) for cell in cells).rstrip()


def as_rows(table: dict[str, dict[str, Any]]) -> Iterator[str]:
    """Expectations, a relation a line; or a word a line where the cells have sentences."""
    name_width = max((width(as_text(relation)) for relation in table), default=0)
    for relation, words in table.items():
        name = ljust(as_text(relation), name_width)
        if not any(isinstance(cell, dict) for cell in words.values()):
            yield f"{name}  " + ", ".join(f"{word} {round(n, 2)}" for word, n in words.items())
            continue
        for word, cell in words.items():
            yield f"{name}  {word} {round(cell['value'], 2)}"
            yield from (f"    [{each['id']}] {each['text']}" for each in cell["sentences"])


def as_html(groups: list[list[Collocate]], title: str, legend: str) -> str:
    parts, contrasted = [], any("count_versus" in group[0] for group in groups)
    for group in groups:
        relation, heading = escape(group[0]["relation"]), escape(group[0]["heading"])
        parts.append(f"<section><h2>{heading} <small>{relation}</small></h2>")
        for entry in group:
            summary = f"<bdi>{escape(entry['word'])}</bdi><pre>{_figures(entry)}</pre>"
            examples = _examples(entry, "<mark>{}</mark>", escape)
            lines = "".join(f'<p dir="auto">{example}</p>' for example in examples)
            side = ("first" if contrast(entry) > 0 else "second") if contrasted else ""
            parts.append(f"<details><summary class='{side}'>{summary}</summary>{lines}</details>")
        parts.append("</section>")
    sections, ems = "\n".join(parts), 22 if contrasted else 17
    return _PAGE.format(title=escape(title), legend=escape(legend), ems=ems, sections=sections)
