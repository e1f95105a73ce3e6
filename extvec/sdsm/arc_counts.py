"""How often a store's corpus has a word and a context of a trained model together."""

from dataclasses import replace

from extvec.corpus.options import TreeOptions
from extvec.errors import ExtvecError
from extvec.sdsm.index import Index, Term
from extvec.sdsm.neighbours import find_neighbours
from extvec.vectors.spelling import Spelling

_BUILD_AGAIN = "one of the two is from an earlier release; make that one again"
# The options in which a model and a store must agree, and what to tell the user if they do not.
_MUST_AGREE = {
    "collapse": "a store holds only collapsed trees",
    "enhanced": "a store holds no enhanced arcs",
    "phrases": "a store holds no phrases",
    "turkic": "only one of the two was made with --turkic",
    "dotted_i": _BUILD_AGAIN,
    "bare_collapse": _BUILD_AGAIN,
}


def count_arcs(index: Index, word: str, context: str, spelling: Spelling | None) -> int:
    options = _key_options(index.options, spelling)
    if options.plain_tiger != index.options.plain_tiger and "nk" in index.rows:
        raise ExtvecError(f"the store cannot count this model's arcs: {_BUILD_AGAIN}")
    term = _term(index, word, options)
    if spelling and not len(index.arcs(term)):
        raise ExtvecError(f"{index.folder} lacks {word!r}; build it from the model's own corpus")
    count = 0
    # Both a relation and a word may hold underscores, so each is tried as the border.
    for at in (at for at, letter in enumerate(context) if letter == "_"):
        row, other = index.rows.get(context[:at]), context[at + 1 :]
        if row is not None:
            count += _count(index, word, row, other, options)
    return count


def _key_options(stored: TreeOptions, spelling: Spelling | None) -> TreeOptions:
    options = replace(stored, column="form")
    if spelling and spelling.is_recorded:
        options = spelling.options
    elif spelling:  # of a file, whose keys show only these two for certain
        guessed = spelling.options
        options = replace(options, keep_case=guessed.keep_case, with_pos=guessed.with_pos)
    for name, cause in _MUST_AGREE.items():
        if getattr(options, name) != getattr(stored, name):
            raise ExtvecError(f"the store cannot count this model's arcs: {cause}")
    if options.keep_case and options.column == "lemma":
        raise ExtvecError("the store cannot count this model's arcs: its lemmas are lower-cased")
    return options


def _untagged(key: str, options: TreeOptions) -> str:
    return key.rpartition("_")[0] if options.with_pos else key


def _term(index: Index, key: str, options: TreeOptions) -> Term:
    tag = index.id_of("pos", key.rpartition("_")[2]) if options.with_pos else None
    return Term(options.column, index.id_of(options.column, _untagged(key, options)), tag)


def _count(index: Index, word: str, row: int, other: str, options: TreeOptions) -> int:
    term = _term(index, word, options)
    arcs = index.joining_arcs(term, row, _term(index, other, options))
    if not options.keep_case:
        return len(arcs)
    # The indexes ignore case, so the tokens' own spellings decide.
    with index.checking_ids():
        found = find_neighbours(index, [term], index.sentences_of(arcs))
        keep = found.rows == row
        for tokens, key in (found.own, word), (found.other, other):
            keep &= index.selects(_term(index, key, options), tokens)
            spellings = index.tables["spelling"].take(index.values("spelling", tokens[keep]))
            spell = replace(options, with_pos=False).normalise
            keep[keep.nonzero()] = [spell(each) == _untagged(key, options) for each in spellings]
    return int(keep.sum())
