"""Usage: sample_treebank.py N. Prints N generated sentences about a small world, as CoNLL-U."""

import random
import sys

# A class's nouns, then the adjectives that suit them.
CLASSES = {
    "person": ("teacher doctor farmer sailor student baker painter nurse", "young tired kind busy"),
    "animal": ("dog cat horse goat fox rabbit sheep donkey", "hungry wild tame furry"),
    "drink": ("coffee tea milk juice cocoa water cider lemonade", "hot cold sweet fresh"),
    "food": ("bread cheese rice soup apple cake carrot pie", "ripe stale tasty fresh"),
    "text": ("book letter poem novel report story essay diary", "long dull witty old"),
    "vehicle": ("car bus truck tram van tractor taxi wagon", "fast rusty noisy old"),
    "room": ("kitchen library cafe office hall school inn shop", "quiet crowded bright warm"),
    "outdoors": ("field forest garden valley meadow park hill yard", "green muddy wide quiet"),
}
# Verbs, subject, object, preposition and place.
SCENES = [
    ("drinks sips pours", "person", "drink", "in", "room"),
    ("eats cooks buys", "person", "food", "in", "room"),
    ("eats sniffs steals", "animal", "food", "near", "outdoors"),
    ("reads writes prints", "person", "text", "at", "room"),
    ("drives parks repairs", "person", "vehicle", "behind", "room"),
    ("feeds pets leads", "person", "animal", "in", "outdoors"),
    ("chases follows bites", "animal", "animal", "across", "outdoors"),
]


def sentence(rng: random.Random) -> list[tuple[str, str, int, str]]:
    """Form, part of speech, head and label of each token."""
    verbs, subject, thing, preposition, place = rng.choice(SCENES)

    def phrase(kind: str, noun_id: int, label: str) -> list[tuple[str, str, int, str]]:
        noun, adjective = (rng.choice(words.split()) for words in CLASSES[kind])
        return [
            (rng.choice(["the", "this", "that"]), "DET", noun_id, "det"),
            (adjective, "ADJ", noun_id, "amod"),
            (noun, "NOUN", 4, label),
        ]

    return [
        *phrase(subject, 3, "nsubj"),
        (rng.choice(verbs.split()), "VERB", 0, "root"),
        *phrase(thing, 7, "obj"),
        (preposition, "ADP", 11, "case"),
        *phrase(place, 11, "obl"),
        (".", "PUNCT", 4, "punct"),
    ]


def main() -> None:
    rng = random.Random(1)
    for _ in range(int(sys.argv[1])):
        for number, (form, pos, head, label) in enumerate(sentence(rng), 1):
            print(number, form, form, pos, "_", "_", head, label, "_", "_", sep="\t")
        print()


if __name__ == "__main__":
    main()
