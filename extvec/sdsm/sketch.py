"""Word sketches: a lemma's collocates in each relation, ranked by logDice (Rychlý 2008)."""

from typing import Any

from extvec.notebook import html_table
from extvec.sdsm.examples import as_line
from extvec.sdsm.profile import Profile
from extvec.sdsm.relations import heading, is_function, is_main

Collocate = dict[str, Any]

_ENDINGS = ("", "_versus")  # of the keys for the first side, and for the second


class Sketch(list[Collocate]):
    """A dict for each collocate, grouped by relation."""

    title: str
    sides: list[str]  # the one word or phrase, or the two words or groups that are compared
    frequencies: list[int]  # of each side

    def _repr_html_(self) -> str:
        rows = [
            {k: [*map(as_line, v)] if k.startswith("examples") else v for k, v in row.items()}
            for row in self
        ]
        return html_table(rows, self.title)


def word_sketch(profiles: list[Profile], min_count: int, top: int, examples: int) -> Sketch:
    """Of one profile, or of two that are contrasted."""
    index, groups = profiles[0].index, []
    lemmas = list(dict.fromkeys(profile.lemma for profile in profiles))
    best = [profile.best(min_count, top) for profile in profiles]
    for row in sorted({row for each in best for row in each}):
        relation, group = index.relations[row], []
        title = heading(relation, "/".join(lemmas))
        for word in dict.fromkeys(word for each in best for word in each.get(row, ())):
            entry = {"relation": relation, "heading": title, "word": index.tables["lemma"][word]}
            for profile, ending in zip(profiles, _ENDINGS, strict=False):
                entry |= {key + ending: v for key, v in profile.cell(row, word, examples).items()}
            group.append(entry)
        groups.append(sorted(group, key=contrast, reverse=True))
    sketch = Sketch(entry for group in sorted(groups, key=_rank) for entry in group)
    sketch.sides = [profile.group.name or profile.lemma for profile in profiles]
    sketch.frequencies = [profile.frequency for profile in profiles]
    pos = f" ({profiles[0].pos})" if profiles[0].pos else ""
    sides = " | ".join(sketch.sides)
    sketch.title = f"{lemmas[0]}{pos} in {sides}" if profiles[0].group.name else sides + pos
    return sketch


def scores(entry: Collocate) -> list[tuple[int, float]]:
    """The count and logDice with the word, and with the contrasted word if there is one."""
    return [(entry[f"count{e}"], entry[f"logdice{e}"]) for e in _ENDINGS if f"count{e}" in entry]


def contrast(entry: Collocate) -> float:
    """The first word's Dice coefficient less the second's, up to a constant factor."""
    first, *second = (2**score if count else 0 for count, score in scores(entry))
    return first - sum(second)


def _rank(group: list[Collocate]) -> tuple[bool, float]:
    """Relations with frequent and strong collocates come first. The main ones count threefold."""
    relation = group[0]["relation"]
    cells = (cell for entry in group for cell in scores(entry))
    strength = sum(count * max(score, 0) for count, score in cells if count)
    return is_function(relation), -strength * (3 if is_main(relation) else 1)
