"""How long concordances and the pages of `extvec explore` take on an encoded, parsed corpus.

python -m benchmarks.explore wiki.corpus [FLAGS OF EXPLORE]
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

from tabulate import tabulate

import extvec

QUERIES = [
    *("bank", "the", "of the", "re*ing", "*", "* * *", "*e* *a*", "pos=NOUN"),
    *("lemma=be pos=DET *ing", "*e* lemma=*a* pos=*N* *i*"),
]
WORDS = ["bank", "coffee", "run", "have", "be", "the", ",", "give up", "New York", "of the"]
PAGES = [
    "/",
    *(f"/word/{quote(word)}" for word in WORDS),
    "/word/bank?from.id=enwiki-3&sort=left",
    "/sentences?word=be&pos=AUX&relation=nsubj&collocate=it",
    "/suggest?q=zy",
]
WHERE = "id>=enwiki-3"
RUNS = 5


def seconds(work: Callable[[], object]) -> list[float]:
    """Of the first run, and the median of all."""
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return [times[0], statistics.median(times)]


def time_queries(corpus: str) -> None:
    opened, rows = extvec.Concordancer(corpus), []
    for query in QUERIES:
        total = opened.search(query).total
        anew = seconds(partial(extvec.concordance, corpus, query, sort="left"))
        again = seconds(partial(opened.search, query, sort="left"))
        rows.append([query, total, anew[1], again[1]])
    where = partial(extvec.concordance, corpus, "the", where=WHERE)
    again = seconds(partial(opened.search, "the", where=WHERE))
    rows.append([f"the, where {WHERE}", where().total, seconds(where)[1], again[1]])
    print(tabulate(rows, ["query", "matches", "opening too", "once open"], floatfmt=".3f"))


def fetch(host: str, path: str) -> None:
    connection = HTTPConnection(host)
    connection.request("GET", path)
    response = connection.getresponse()
    response.read()
    connection.close()
    if response.status != 200:
        raise SystemExit(f"{path}: status {response.status}")


def time_pages(arguments: list[str]) -> None:
    command = [sys.executable, "-m", "extvec", "explore", *arguments, "--no-browser", "--port", "0"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            host = urlsplit(server.stdout.readline().strip()).netloc
            print(f"\nthe server answered after {time.perf_counter() - started:.1f} s")
            rows = [[path, *seconds(partial(fetch, host, path))] for path in PAGES]
        finally:
            server.terminate()
    print(tabulate(rows, ["page", "first", "median"], floatfmt=".3f"))


if __name__ == "__main__":
    time_queries(sys.argv[1])
    time_pages(sys.argv[1:])
