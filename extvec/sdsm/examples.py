"""A sentence that shows a collocation, with its two ends marked and its source."""

from collections.abc import Callable
from typing import Any

from extvec.sdsm.index import Index

Example = dict[str, Any]


def example(index: Index, sentence: int, marked: list[int], context: int | None = None) -> Example:
    """`marked` are tokens of the corpus. With `context`, … stands for those further from them."""
    tokens, spaces = index.spellings(sentence), index.spaces(sentence)
    marked = [token - int(index.arrays["offsets"][sentence]) for token in marked]
    reach = len(tokens) if context is None else context
    near = {i for end in marked for i in range(end - reach, end + reach + 1)}
    kept = [i for i in range(len(tokens)) if i in near or i - 1 in near or i == 0]
    return {
        "id": sentence,
        "tokens": [tokens[i] if i in near else "…" for i in kept],
        "marked": [kept.index(end) for end in marked],
        "spaces": [spaces[i] or not {i, i + 1} <= near for i in kept],
        "document": index.documents().of_sentence(sentence),
    }


def as_line(example: Example, mark: str = "[{}]", quote: Callable[[str], str] = str) -> str:
    tokens = enumerate(zip(map(quote, example["tokens"]), example["spaces"], strict=True))
    text = "".join(
        (mark.format(token) if i in example["marked"] else token) + " " * has_space
        for i, (token, has_space) in tokens
    )
    return f"{text.rstrip()} ({quote(example['document']['id'])})"
