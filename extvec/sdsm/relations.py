"""What the labels of Universal Dependencies, spaCy's English and TIGER mean to a reader."""

from difflib import get_close_matches

from extvec.errors import ExtvecError

# Each group of labels has a heading towards dependents, and one towards the head.
_MAIN_HEADINGS = {
    "obj dobj oa": ("objects", "object of"),
    "nsubj sb": ("subjects", "subject of"),
    "amod": ("adjectives", "modifies"),
    "advmod": ("adverbs", "adverb of"),
    "compound compmod": ("compound modifiers", "in compounds with"),
    "compound:prt prt svp": ("particles", "particle of"),
    "nk": ("in its noun phrase", "in the noun phrase of"),
    "mo": ("modifiers", "modifier of"),
    "conj cj": ("and/or", "and/or"),
}
_OTHER_HEADINGS = {
    "nsubj:pass nsubjpass": ("passive subjects", "passive subject of"),
    "og": ("genitive objects", "genitive object of"),
    "obl:agent sbp": ("passive agents", "passive agent of"),
    "iobj dative da": ("indirect objects", "indirect object of"),
    "nmod:poss poss ag pg": ("possessors", "possessor of"),
    "xcomp acomp attr oprd pcomp pd": ("complements", "complement of"),
    "ccomp oc": ("complement clauses", "complement clause of"),
    "acl:relcl relcl rcmod rc": ("relative clauses", "in a relative clause on"),
    "acl": ("modifying clauses", "in a clause on"),
    "advcl": ("adverbial clauses", "adverbial clause of"),
    "nmod obl npadvmod mnr op": ("nominal modifiers", "nominal modifier of"),
    "appos app": ("appositions", "in apposition to"),
    "nummod num": ("numbers", "counts"),
    "aux auxpass": ("auxiliaries", "auxiliary of"),
    "cop": ("copulas", "copula of"),
    "flat pnc": ("followed in names by", "follows in names"),
}
_HEADINGS = {
    label: pair
    for labels, pair in (_MAIN_HEADINGS | _OTHER_HEADINGS).items()
    for label in labels.split()
}
_FUNCTION_LABELS = """adp adpmod agent aux auxpass case cc clf cop det expl fixed mark mwe neg p
    preconj predet prep punct quantmod ac cd cm cp ep ju ng ph pm""".split()  # noqa: SIM905
# Subtypes of nmod and obl. Any other ending is a collapsed preposition.
_SUBTYPES = "agent arg comp desc gobj gsubj iobj lmod mod npmod patient poss tmod unmarked"
_LISTED_SUBTYPES = 12
# One relation in Universal Dependencies 2 and in spaCy's scheme, where spelling would mislead.
_TWINS = (
    ("obj", "dobj"),
    ("iobj", "dative"),
    ("nsubj:pass", "nsubjpass"),
    ("aux:pass", "auxpass"),
    ("acl:relcl", "relcl"),
    ("nmod:poss", "poss"),
    ("compound:prt", "prt"),
    ("obl:agent", "nmod:by"),
)


def is_function(relation: str) -> bool:
    """Whether the neighbours are function words. A function word's own heads are not."""
    return relation.partition(":")[0] in _FUNCTION_LABELS and not relation.endswith("_inv")


def heading(relation: str, lemma: str) -> str:
    """A label of another scheme is its own heading."""
    label, inverse = relation.removesuffix("_inv"), relation.endswith("_inv")
    base, *subtypes = label.split(":")
    if base in ("nmod", "obl") and subtypes and subtypes[-1] not in _SUBTYPES.split():
        marker = subtypes[-1].replace("_", " ")
        return f"… {marker} {lemma}" if inverse else f"{lemma} {marker} …"
    return _HEADINGS.get(label, _HEADINGS.get(base, (relation, relation)))[inverse]


def is_main(relation: str) -> bool:
    return _HEADINGS.get(relation.removesuffix("_inv")) in _MAIN_HEADINGS.values()


def unknown_relation(name: str, labels: list[str]) -> ExtvecError:
    """`labels` are the store's, the commonest first. There may be thousands such as nmod:of."""
    unlisted = set([label for label in labels if ":" in label][_LISTED_SUBTYPES:])
    known = ", ".join(sorted(set(labels) - unlisted))
    more = f" and {len(unlisted):,} rarer ones with a colon" if unlisted else ""
    stem = name.removesuffix("_inv")
    twins = [b for pair in _TWINS for a, b in (pair, pair[::-1]) if a == stem and b in labels]
    guesses = twins or get_close_matches(stem, labels, 1, 0.7)
    close = f" (did you mean {guesses[0]}{name[len(stem) :]}?)" if guesses else ""
    return ExtvecError(f"unknown relation {name!r}{close}; the store has {known}{more}")
