"""Small generated stand-ins for the files that the manual's examples take as given."""

import subprocess
import sys
from itertools import product
from pathlib import Path

from sentence_samples import chases, text

import extvec

ROOT = Path(__file__).parents[1]

# The words and labels that examples ask for.
EXTRA_TREES = [
    "band NOUN 2 nsubj, play VERB 0 root, strong ADJ 4 amod, song NOUN 2 dobj",
    "eat VERB 0 root, and CCONJ 1 cc, drink VERB 1 conj, powerful ADJ 5 amod, wine NOUN 3 dobj",
    "people NOUN 2 nsubj, eat VERB 0 root, meat NOUN 2 dobj",
    "meat NOUN 2 nsubjpass, eat VERB 0 root, by ADP 2 agent, man NOUN 3 pobj",
    "king NOUN 2 nsubj, drink VERB 0 root, coffee NOUN 2 dobj",
    "people NOUN 2 nsubj, drink VERB 0 root, tea NOUN 2 dobj",
    "people NOUN 2 nsubj, drink VERB 0 root, coffee NOUN 2 obj",
    "woman NOUN 2 nsubj, play VERB 0 root, violin NOUN 2 dobj, in ADP 2 prep, Paris PROPN 4 pobj",
]


def write_inputs(folder):
    treebank = _treebank()
    trees, labels = chases()
    texts = [text(parsed) for parsed in trees]
    rows = [f"{sentence},{label}" for sentence, label in zip(texts, labels, strict=True)]
    questions = [f"HUM:ind Who {verb} the dog ?" for verb in ("feeds", "pets", "leads")]
    questions += [f"ENTY:food What {verb} the dog ?" for verb in ("chases", "follows", "bites")]
    pairs = list(product(["coffee", "man"], ["tea", "king", "violin"]))
    sentences = [[row.split("\t") for row in each.splitlines()] for each in treebank.split("\n\n")]
    novel = [" ".join(row[1] for row in rows if len(row) > 1) + "\n" for rows in sentences[:80]]
    novel += ["They lowered the boat, and the white whale swam.\n"] * 25
    documents = [
        f"{line} They drink coffee.,{1880 + at},Whig" for at, line in enumerate(texts[:40])
    ]
    files = {
        "moby-dick.txt": novel,
        "emma.txt": novel[::-1],
        "speeches.csv": ["year,party,text", *_speeches()],
        "corpus.conllu": [treebank],
        "wiki/00.conllu": [treebank],
        "articles.txt": [f"{sentence} People drink coffee." for sentence in texts[:40]],
        "texts.csv": ["text,year,party", *documents],
        "texts/first.txt": novel[-30:],
        "texts/second.txt": novel[:30],
        "authors.csv": ["id,author", "first,Melville", "second,Austen"],
        "train.csv": ["text,label", *rows[:30]],
        "test.csv": ["text,label", *rows[30:40]],
        "new.txt": texts[40:43],
        "trec/train_5500.label": questions,
        "trec/TREC_10.label": questions[2:4],
        "SimLex-999.txt": [f"{a}\t{b}\t{score}" for score, (a, b) in enumerate(pairs)],
        "wordsim353/combined.csv": [f"{a},{b},{score}" for score, (a, b) in enumerate(pairs)],
        "questions-words.txt": [": family", "man king woman people"],
        **_event_corpus(),
    }
    for name, lines in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n".join(lines) + "\n", "utf-8")


def _speeches():
    """The word energy changes its company in 1930."""
    for year in range(1800, 2020, 5):
        uses = ("zeal", "courage", "vigor") if year < 1930 else ("oil", "coal", "fuel")
        sentences = [f"We need {word} and energy now. The tax on {word} is low." for word in uses]
        sentences.append(f"It takes {'great' if year < 1930 else 'atomic'} energy and power.")
        yield f"{year},{'AB'[year % 2]},{' '.join(sentences)}"


def _treebank():
    script = [sys.executable, ROOT / "bin/sample_treebank.py", "80"]
    parts = [subprocess.run(script, capture_output=True, text=True, check=True).stdout]
    for rows in EXTRA_TREES * 3:
        for number, (form, pos, head, label) in enumerate(map(str.split, rows.split(",")), 1):
            parts.append(f"{number}\t{form}\t_\t{pos}\t_\t_\t{head}\t{label}\t_\t_\n")
        parts.append("\n")
    return "".join(parts)


def _event_corpus():
    """The mentions of the coreference tests, as ECB lays them out."""
    files = {}
    for document in extvec.read_mentions(ROOT / "tests/coref/mentions.csv"):
        lines = list(document.sentences)
        for mention in sorted(document.mentions, key=lambda mention: -mention.start):
            line, start, end = lines[mention.sentence], mention.start, mention.end
            marked = f'<MENTION CHAIN="{mention.chain}">{line[start:end]}</MENTION>'
            lines[mention.sentence] = line[:start] + marked + line[end:]
        files[f"ECB/{document.topic}/{document.name}.ecb"] = lines
    return files
