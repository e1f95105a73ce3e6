import multiprocessing
import os
import time

import pytest

from extvec import ExtvecError
from extvec.parsing.processes import process_map


def test_results_are_in_order_and_items_are_taken_as_needed():
    items = iter(range(-50, 0))
    results = process_map(abs, items, 3)
    assert [next(results) for _ in range(5)] == [50, 49, 48, 47, 46]
    assert next(items) == -42
    results.close()
    assert list(process_map(abs, [-1], 2)) == [1]


def test_a_workers_error_or_death_reaches_the_caller():
    with pytest.raises(ValueError, match="invalid literal"):
        list(process_map(int, ["1", "x", "3"], 2))
    with pytest.raises(ExtvecError, match="died"):
        list(process_map(os._exit, [1, 1, 1], 2))


def test_an_interrupt_stops_busy_workers():
    def items():
        yield 3600
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(process_map(time.sleep, items(), 2))
    assert not multiprocessing.active_children()
