"""Results as HTML tables, which is how a notebook shows them."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

_ROWS_SHOWN = 100


def html_table(
    rows: Sequence[Mapping[str, Any]], caption: str, styles: Mapping[str, str] | None = None
) -> str:
    """The first rows, as text. `styles` has the CSS of some columns."""
    shown, styles = rows[:_ROWS_SHOWN], styles or {}
    if len(shown) < len(rows):
        caption += f" (the first {len(shown)} of {len(rows):,} rows)"
    names = list(dict.fromkeys(name for row in shown for name in row))
    lines = ["".join(f"<th>{escape(name)}</th>" for name in names)]
    lines += ["".join(_cell(row.get(name), styles.get(name)) for name in names) for row in shown]
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    # These classes keep MathJax from reading what stands between two dollar signs.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<caption>{escape(caption)}</caption>{body}</table>"


def _cell(value: Any, style: str | None) -> str:
    style = style or f"text-align: {'right' if isinstance(value, int | float) else 'left'}"
    if isinstance(value, float):
        value = f"{value:.2f}"
    elif isinstance(value, list):
        value = ", ".join(map(str, value))
    return f'<td style="{style}"><bdi>{escape("" if value is None else str(value))}</bdi></td>'
