"""Event coreference on ECB and ECB+, with the wiki store and the standard EXT vectors.

python -m benchmarks.coref [ecb] [unseen] [ablation] [ecbplus]
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import extvec
from benchmarks.propstore import WORK, wiki_store
from benchmarks.standard import standard_model
from extvec.coref.display import score_lines
from extvec.coref.ecb import SENTENCE_LIST
from extvec.coref.evaluate import pairwise_scores

PARSER = os.environ.get("EXTVEC_PARSER", "en_core_web_sm")
LAST_DESIGN_TOPIC = 22


def corpus(archive, name):
    source = Path(os.environ["EXTVEC_DATA"], "ecb")
    subprocess.run(["tar", "-xf", source / archive, "-C", WORK], check=True)
    shutil.copyfile(source / SENTENCE_LIST, WORK / SENTENCE_LIST)
    return extvec.read_mentions(WORK / name)


def resources():
    return {"store": wiki_store(), "vectors": standard_model("ext"), "parser": PARSER}


def ecb():
    return score_lines(extvec.evaluate_coref(corpus("ECB.tar.xz", "ECB"), **resources()), "system")


def unseen():
    """Train on the topics that `best` was designed on, and test on the others."""
    documents = corpus("ECB.tar.xz", "ECB")
    design = [d for d in documents if int(d.topic) <= LAST_DESIGN_TOPIC]
    test = [d for d in documents if int(d.topic) > LAST_DESIGN_TOPIC]
    chains = {mention.id: mention.chain for d in test for mention in d.mentions}
    rows = []
    for system in ("lemma", "best-without-sdsm", "best"):
        result = extvec.train_coref(design, **resources(), system=system).predict(
            test, **resources()
        )
        labels = np.array([chains[first] == chains[second] for first, second, _ in result.pairs])
        verdicts = np.array([score > result.threshold for *_, score in result.pairs])
        rows.append({"split": "unseen", "system": system, **pairwise_scores(verdicts, labels)})
    return score_lines(rows, "system")


def ablation():
    documents = corpus("ECB.tar.xz", "ECB")
    rows = extvec.ablate_coref(documents, wiki_store(), parser=PARSER, splits=["topics"])
    return score_lines(rows, "added")


def ecbplus():
    documents = corpus("ECBplus.tar.xz", "ECB+")
    return score_lines(extvec.evaluate_coref(documents, **resources()), "system")


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    parts = {part.__name__: part for part in (ecb, unseen, ablation, ecbplus)}
    for name in sys.argv[1:] or parts:
        start = time.process_time()
        print(*parts[name](), sep="\n")
        print(f"{name}: {time.process_time() - start:.0f} s of CPU\n")
