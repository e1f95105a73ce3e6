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

import psutil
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


def seconds(work: Callable[[], object], clock: Callable[[], float]) -> list[float]:
    """The processor's time for the first run and for the median one, and the median wall time."""
    used, waited = [], []
    for _ in range(RUNS):
        before, started = clock(), time.perf_counter()
        work()
        waited.append(time.perf_counter() - started)
        used.append(clock() - before)
    return [used[0], statistics.median(used), statistics.median(waited)]


def time_queries(corpus: str) -> None:
    opened, rows = extvec.Concordancer(corpus), []
    for query, where in [*((query, None) for query in QUERIES), ("the", WHERE)]:
        search = partial(opened.search, query, where=where, sort="left")
        anew = partial(extvec.concordance, corpus, query, where=where, sort="left")
        times = [*seconds(anew, time.process_time)[1:], *seconds(search, time.process_time)[1:]]
        rows.append([query, where, search().total, *times])
    names = ["query", "where", "matches", "opening too: CPU", "wall", "once open: CPU", "wall"]
    print(tabulate(rows, names, floatfmt=".2f"))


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
            fetch(host, "/word/river?explain=1")  # which waits for the groups of --by
            print(f"and was idle after {time.perf_counter() - started:.1f} s")
            used = psutil.Process(server.pid).cpu_times
            rows = [
                [path, *seconds(partial(fetch, host, path), lambda: used().user + used().system)]
                for path in PAGES
            ]
        finally:
            server.terminate()
    print(tabulate(rows, ["page", "first: CPU", "median: CPU", "wall"], floatfmt=".2f"))


if __name__ == "__main__":
    time_queries(sys.argv[1])
    time_pages(sys.argv[1:])
