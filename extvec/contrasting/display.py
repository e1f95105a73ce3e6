"""A contrast in words, for the terminal and for notebooks."""

from collections.abc import Iterator, Sequence
from html import escape

from tabulate import tabulate

from extvec.contrasting.rows import LEVEL, ContextCount, GroupEvidence, WordContrast
from extvec.contrasting.study import Study

_NEARLY_ALL, _MANY_WORDS = 0.8, 20
_ROWS_IN_NOTEBOOK = 50


def summarise(study: Study, tested: int, differing: int) -> str:
    groups = study.groups
    sizes = zip(groups.names, groups.totals(), study.index.group_tokens, strict=True)
    lines = [f"{name}: {_some(n, study.unit)}, {tokens:,} tokens" for name, n, tokens in sizes]
    if groups.passage_tokens:
        lines.append(
            f"The documents are too few to shuffle, so passages of up to {groups.passage_tokens:,} "
            "tokens stand in for them. The test is about these texts, not about their authors."
        )
    found = f"{differing:,} of the {tested:,} tested (q < {LEVEL})"
    if not tested:
        lines.append("No word is common enough in two groups to be tested.")
    elif not differing:
        lines.append(f"No word differs between the groups beyond chance: {found}.")
    elif tested >= _MANY_WORDS and differing >= _NEARLY_ALL * tested:
        lines.append(
            f"Nearly all words differ: {found}. The groups differ throughout, so go by the "
            "distance and not by q."
        )
    else:
        lines.append(f"Words that differ: {found}.")
    return "\n".join(lines)


def describe(row: WordContrast, evidence: Sequence[GroupEvidence], unit: str) -> Iterator[str]:
    """The lines about one word. `evidence` may be empty."""
    if row.reason:
        yield f"{row.key}: not tested, as {row.reason}"
    else:
        interval = f"{row.distance:.3f} ({row.low:.3f} to {row.high:.3f})"
        yield f"{row.key}: distance {interval}, p = {row.p:.2g}, q = {row.q:.2g}"
    for at, group in enumerate(row.groups):
        counts = f"{_some(group.count, 'uses')} in {_some(group.documents, unit)}"
        left_out = "" if group.tested or row.reason else "; too few for the test"
        yield f"  {group.name}: {counts}, {group.per_million:,.1f} per million{left_out}"
        if not evidence:
            continue
        own = evidence[at]
        lists = {"near": ", ".join(own.nearest), "beside": _counted(own.contexts)}
        lists |= {"gained": _counted(own.gained), "lost": _counted(own.lost)}
        yield from (f"    {title:<7}{items}" for title, items in lists.items() if items)
        for each in own.examples[:1]:
            yield f"    as in  {each.left}[{each.match}]{each.right} ({each.document['id']})"


def counts_table(groups: Sequence[str], rows: Sequence[WordContrast]) -> str:
    cells = [[row.key, *(f"{group.count:,}" for group in row.groups)] for row in rows]
    alignment = ["left", *["right"] * len(groups)]
    return tabulate(cells, ["word", *groups], disable_numparse=True, colalign=alignment)


def as_html(
    summary: str,
    groups: Sequence[str],
    rows: Sequence[WordContrast],
    appearing: Sequence[WordContrast],
) -> str:
    cells = [
        [row.key, *_figures(row), *(f"{group.count:,}" for group in row.groups)]
        for row in rows[:_ROWS_IN_NOTEBOOK]
    ]
    headers = ["word", "distance", "95% interval", "p", "q", *groups]
    notes = [f"… and {len(rows) - len(cells):,} more rows."] * (len(rows) > len(cells))
    if appearing:
        notes.append("Words that appear or vanish: " + ", ".join(row.key for row in appearing[:20]))
    table = [_html_row("th", headers), *(_html_row("td", each) for each in cells)]
    parts = ["<br>".join(map(escape, summary.splitlines())), *map(escape, notes)]
    first, *rest = (f"<p>{part}</p>" for part in parts)
    # The classes keep a notebook from reading words between dollar signs as mathematics.
    body = f"{first}<table>{''.join(table)}</table>{''.join(rest)}"
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _html_row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _figures(row: WordContrast) -> list[str]:
    if row.reason:
        return ["not tested", row.reason, "", ""]
    return [
        f"{row.distance:.3f}",
        f"{row.low:.3f} to {row.high:.3f}",
        f"{row.p:.2g}",
        f"{row.q:.2g}",
    ]


def _some(number: int, plural: str) -> str:
    return f"{number:,} {plural[:-1] if number == 1 else plural}"


def _counted(contexts: Sequence[ContextCount]) -> str:
    return ", ".join(f"{each.key} {each.count:,}:{each.elsewhere:,}" for each in contexts[:6])
