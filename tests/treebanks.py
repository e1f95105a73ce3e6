"""Small generated treebanks, and a plain reference for what the models make of them."""

import random
import unicodedata
from collections import Counter
from itertools import permutations

import numpy as np

from extvec.training.inputs import Input
from extvec.training.options import RunOptions
from extvec.training.prepare import count, transform
from extvec.training.ranks import Ranks

# A sentence is a list of (form, head, label).
CUP_UD = [
    ("She", 2, "nsubj"),
    ("asked", 0, "root"),
    ("for", 5, "case"),
    ("a", 5, "det"),
    ("cup", 2, "nmod"),
    ("of", 7, "case"),
    ("coffee", 5, "nmod"),
]
CUP_SPACY = [
    ("She", 2, "nsubj"),
    ("asked", 0, "root"),
    ("for", 2, "prep"),
    ("a", 5, "det"),
    ("cup", 3, "pobj"),
    ("of", 5, "prep"),
    ("coffee", 6, "pobj"),
]


def conllu_text(sentences):
    return "".join(
        "".join(
            f"{i}\t{form}\t_\tX\t_\t_\t{head}\t{label}\t_\t_\n"
            for i, (form, head, label) in enumerate(sentence, 1)
        )
        + "\n"
        for sentence in sentences
    )


def write_conllu(path, sentences):
    path.write_bytes(conllu_text(sentences).encode())
    return path


def planted(sentences=3000, groups=8, size=40, seed=0):
    """Each sentence takes its words from one group: g3n17 is noun 17 of group 3."""
    rng = random.Random(seed)
    result = []
    for _ in range(sentences):
        group = rng.randrange(groups)
        shape = [
            ("a", 2, "amod"),
            ("n", 3, "nsubj"),
            ("v", 0, "root"),
            ("a", 5, "amod"),
            ("n", 3, "obj"),
        ]
        result.append([(f"g{group}{kind}{rng.randrange(size)}", *arc) for kind, *arc in shape])
    return result


def purity(model):
    """The share of words whose nearest neighbour is of their own planted group."""
    unit = model.words.matrix / np.linalg.norm(model.words.matrix, axis=1, keepdims=True)
    nearest = (unit @ unit.T - 2 * np.eye(len(unit))).argmax(axis=1)
    groups = np.array([key[1] for key in model.words.keys])
    return (groups[nearest] == groups).mean()


def word_of(form):
    return unicodedata.normalize("NFC", form.replace("İ", "i").lower()).replace(" ", "_")


def collapsed(sentence):
    result = [[word_of(form), head, label] for form, head, label in sentence]
    for i, (form, head, label) in enumerate(sentence):
        children = [(j, child[2]) for j, child in enumerate(sentence) if child[1] == i + 1]
        cases = [j for j, name in children if name == "case"]
        objects = [j for j, name in children if name in ("pobj", "adpobj")]
        if label.split(":")[0] in ("nmod", "obl") and cases:
            fixed = [child[0] for child in sentence if child[1:] == (cases[0] + 1, "fixed")]
            marker = word_of("_".join([sentence[cases[0]][0], *fixed]))
            if label not in ("nmod:poss", "obl:agent") and not label.endswith(f":{marker}"):
                result[i][2] = f"{label}:{marker}"
        if label in ("prep", "agent", "dative", "adpmod") and head and objects:
            result[objects[0]][1:] = head, f"nmod:{word_of(form)}"
            result[i][1:] = objects[0] + 1, "case"
    return result


def reference_pairs(sentences, model, min_count=1, window=5, graphs=None):
    """How often an epoch trains each (target, context).

    `graphs` replaces the collapsed trees' arcs by lists of (dependent, head, label).
    """
    trees = [collapsed(sentence) for sentence in sentences]
    nodes = []
    for number, tree in enumerate(trees):
        # A context is a tuple, so that it is never the word that is spelled like it.
        own = [{"word": word, "neighbours": [], "contexts": []} for word, _, _ in tree]
        arcs = graphs[number] if graphs else [(i, *arc) for i, (_, *arc) in enumerate(tree, 1)]
        for dependent, head, label in arcs:
            if head:
                node, above, word = own[dependent - 1], own[head - 1], tree[dependent - 1][0]
                node["neighbours"].append(above["word"])
                node["contexts"].append((label, "inv", above["word"]))
                above["neighbours"].append(word)
                above["contexts"].append((label, word))
        nodes += own
    counts = Counter(symbol for node in nodes for symbol in [node["word"], *node["contexts"]])

    def frequent(symbols):
        return [s if isinstance(s, str) else "_".join(s) for s in symbols if counts[s] >= min_count]

    pairs = Counter()
    if model == "win5":
        for tree in trees:
            words = frequent(word for word, _, _ in tree)
            for i, word in enumerate(words):
                near = words[max(i - window, 0) : i] + words[i + 1 : i + 1 + window]
                pairs.update((word, other) for other in near)
    for node in nodes:
        word, contexts = frequent([node["word"]]), frequent(node["contexts"])
        if model == "lg":
            pairs.update((target, context) for target in word for context in contexts)
        if model == "ext":
            pairs.update(permutations(word + frequent(node["neighbours"]), 2))
            pairs.update(permutations(word + contexts, 2))
    return pairs


def printed_pairs(outcome):
    assert outcome.status == 0, outcome.err
    return Counter(tuple(line.split("\t")) for line in outcome.out.split("\n")[:-1])


def prepared(source, settings, known=((), ())):
    """A run's first steps: read, transform and count."""
    run = RunOptions(threads=2, quiet=True)
    text = Input(source, settings, run, Ranks())
    settings = settings.for_corpus(text.tokens)
    return count(transform(text, settings, run, Ranks.comm)[0], settings, run, known)
