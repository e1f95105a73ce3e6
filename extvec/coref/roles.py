"""An event's agent and patient, read off a collapsed tree with spaCy's or UD's labels."""

from dataclasses import dataclass
from functools import cached_property

BY_PHRASES = ("nmod:by", "obl:by", "obl:agent", "nmod:agent")
OBJECTS = ("dobj", "obj")
PASSIVE_SUBJECTS = ("nsubjpass", "nsubj:pass")
# The relations that stand for each role when the store is asked.
AGENT_RELATIONS = ("nsubj", *BY_PHRASES)
PATIENT_RELATIONS = (*OBJECTS, *PASSIVE_SUBJECTS)

_POSSESSORS = ("poss", "nmod:poss")
_RELATIVE_CLAUSES = ("relcl", "acl:relcl", "rcmod")
_RELATIVE_PRONOUNS = ("who", "whom", "which", "that")
_SUBJECT_CONTROL = ("promise", "vow", "threaten")


@dataclass(frozen=True)
class Tree:
    """Tokens are numbered from 0, and a root's head is None."""

    forms: list[str]
    lemmas: list[str]
    tags: list[str]
    participles: list[bool]  # past participles
    heads: list[int | None]
    labels: list[str]

    def children(self, token: int) -> list[int]:
        return self._children[token]

    @cached_property
    def _children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.heads]
        for child, head in enumerate(self.heads):
            if head is not None:
                children[head].append(child)
        return children

    def steps(self, start: int, upwards: bool = True) -> dict[int, int]:
        """How many arcs away each token is, nearest first; or each token below `start`."""
        found, queue = {start: 0}, [start]
        for token in queue:
            for other in (*self.children(token), self.heads[token] if upwards else None):
                if other is not None and other not in found:
                    found[other] = found[token] + 1
                    queue.append(other)
        return found

    def child(self, token: int, *labels: str) -> int | None:
        """The nearest child with the first of the labels that any child has."""
        found = [child for child in self.children(token) if self.labels[child] in labels]
        return min(
            found, key=lambda c: (labels.index(self.labels[c]), abs(c - token)), default=None
        )

    def is_verb(self, token: int) -> bool:
        return self.tags[token] in ("VERB", "AUX")


def roles(tree: Tree, event: int) -> tuple[int | None, int | None]:
    """The tokens of the agent and the patient, where the sentence has them."""
    if not tree.is_verb(event) and tree.child(event, "nsubj", *OBJECTS) is None:
        agent = tree.child(event, *BY_PHRASES, *_POSSESSORS)
        return agent, tree.child(event, "nmod:of", "compound")
    if _is_passive(tree, event):
        return tree.child(event, *BY_PHRASES), _subject(tree, event)
    return _subject(tree, event), _object(tree, event)


def _is_passive(tree: Tree, verb: int) -> bool:
    while tree.child(verb, "auxpass", "aux:pass", *PASSIVE_SUBJECTS) is None:
        if not tree.participles[verb] or tree.child(verb, "aux", "nsubj") is not None:
            return False
        head = tree.heads[verb]
        if tree.labels[verb] != "conj" or head is None:
            # "a man shot by police"
            return tree.child(verb, *OBJECTS) is None
        verb = head  # "was arrested and charged", but "has arrested and charged"
    return True


def _antecedent(tree: Tree, verb: int, argument: int) -> int | None:
    if tree.labels[verb] in _RELATIVE_CLAUSES and tree.forms[argument] in _RELATIVE_PRONOUNS:
        return tree.heads[verb]
    return argument


def _subject(tree: Tree, token: int) -> int | None:
    """The verb's own subject, or the one that it is understood to have."""
    while (own := tree.child(token, "nsubj", *PASSIVE_SUBJECTS, *_POSSESSORS)) is None:
        head, label = tree.heads[token], tree.labels[token]
        if head is None:
            return None
        if label in ("acl", "amod", *_RELATIVE_CLAUSES):
            marker = tree.child(token, "aux", "mark")
            if marker is None or tree.forms[marker] != "to":
                return head
            # "her plan to leave", "she made a plan to leave"
        elif label == "xcomp":
            controller = tree.child(head, *OBJECTS, "iobj")
            if controller is not None and tree.lemmas[head] not in _SUBJECT_CONTROL:
                return _antecedent(tree, head, controller)
        elif label not in ("conj", "advcl", "pcomp", "prep", "acomp", "attr", *OBJECTS):
            return None
        token = head
    return _antecedent(tree, token, own)


def _object(tree: Tree, verb: int) -> int | None:
    own = tree.child(verb, *OBJECTS)
    if own is not None:
        return _antecedent(tree, verb, own)
    if tree.labels[verb] in _RELATIVE_CLAUSES and tree.child(verb, "nsubj") is not None:
        # "the firm they bought", but not "the firm that fell" or "the town where they met"
        linked = (*_RELATIVE_PRONOUNS, "where", "when", "why")
        is_gap = all(tree.forms[child] not in linked for child in tree.children(verb))
        return tree.heads[verb] if is_gap else None
    return None
