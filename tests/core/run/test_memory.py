import sys
import threading

import numpy as np
import psutil
import pytest

from gibbs_core.run.memory import allocate, paging_in


def test_paging_in_changes_no_draw_and_leaves_no_thread():
    values, threads = allocate(3, 2, 400_000), threading.active_count()
    draws = np.random.default_rng(0).normal(size=(3, 2, 300_001))
    values[:, :, :100_001] = draws[:, :, :100_001]
    with paging_in(values[:, :, 50_001:300_001], spare_core=True):
        values[:, :, 100_001:300_001] = draws[:, :, 100_001:]
    np.testing.assert_array_equal(values[:, :, :300_001], draws)
    assert threading.active_count() == threads


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux is asked for pages ahead.")
def test_only_the_rows_at_hand_take_memory():
    values, before = allocate(2, 1, 20_000_000), psutil.Process().memory_info().rss
    with paging_in(values[:, :, :1_000_000], spare_core=True):
        pass
    assert psutil.Process().memory_info().rss - before < values.nbytes / 4
