"""Large draws that are only being kept wait on disk, so that they take no memory from the next run."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.run.saved import SavedRun

PIECE = 1 << 20  # numbers read or written at a time
_LARGE = 2_000_000  # numbers


def pieces(array: Array) -> Iterator[bytes]:
    for piece in np.nditer(array, ["external_loop", "buffered", "zerosize_ok"], order="C", buffersize=PIECE):
        yield np.asarray(piece, "<f8").tobytes()


def parked(run: SavedRun) -> SavedRun:
    """The same run, in a file that has no name and goes with it. It stays in memory if the disk has no room."""
    replay = run.replay and replace(run.replay, states=_mapped(run.replay.states))
    tallies = tuple(replace(tally, totals=_mapped(tally.totals)) for tally in run.tallies)
    return replace(run, values=_mapped(run.values), replay=replay, tallies=tallies)


def _mapped(array: Array) -> Array:
    if array.size > _LARGE:
        with suppress(OSError), tempfile.TemporaryFile() as file:
            file.writelines(pieces(array))
            file.flush()
            return np.asarray(np.memmap(file, "<f8", "c", shape=array.shape))
    return array
