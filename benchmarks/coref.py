"""Event coreference on ECB and ECB+, with the wiki store and the standard EXT vectors.

python -m benchmarks.coref [standard] [training] [ecb] [ablation]
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import extvec
from benchmarks.propstore import WORK, wiki_store
from benchmarks.standard import standard_model
from extvec.coref.display import chain_table, pair_table
from extvec.coref.ecb import SENTENCE_LIST
from extvec.coref.evaluate import standard_split

PARSER = os.environ.get("EXTVEC_PARSER", "en_core_web_sm")


def corpus(archive, name):
    source = Path(os.environ["EXTVEC_DATA"], "ecb")
    subprocess.run(["tar", "-xf", source / archive, "-C", WORK], check=True)
    shutil.copyfile(source / SENTENCE_LIST, WORK / SENTENCE_LIST)
    return extvec.read_mentions(WORK / name)


def resources():
    return {"store": wiki_store(), "vectors": standard_model("ext"), "parser": PARSER}


def standard():
    documents = corpus("ECBplus.tar.xz", "ECB+")
    rows = extvec.evaluate_coref(documents, **resources(), splits=["standard"])
    return chain_table(rows + [row | row["development"] | {"split": "dev"} for row in rows])


def training():
    """From the training topics' text to a model, parsing included."""
    documents, given = standard_split(corpus("ECBplus.tar.xz", "ECB+"))[0], resources()
    start = time.perf_counter()
    extvec.train_coref(documents, **given, find_topics=True)
    return f"trained in {time.perf_counter() - start:.0f} s"


def ecb():
    documents = corpus("ECB.tar.xz", "ECB")
    return pair_table(extvec.evaluate_coref(documents, **resources(), splits=["topics", "pairs"]))


def ablation():
    documents = corpus("ECB.tar.xz", "ECB")
    rows = extvec.ablate_coref(documents, wiki_store(), parser=PARSER, splits=["topics"])
    return pair_table(rows)


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    parts = {part.__name__: part for part in (standard, training, ecb, ablation)}
    for name in sys.argv[1:] or parts:
        start = time.process_time()
        print(parts[name]())
        print(f"{name}: {time.process_time() - start:.0f} s of CPU\n")
