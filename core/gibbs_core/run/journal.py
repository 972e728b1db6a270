"""A long run's checkpoint on disk. Draws are only appended, so each is written once, however long the run."""

from __future__ import annotations

import json
import math
import os
import shutil
import threading
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gibbs_core.run.memory import allocate
from gibbs_core.run.run import Run
from gibbs_core.run.saved import Replay, SavedRun, Tally
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.target import Target

SHORTEST_GAP, _LONGEST_GAP = 2.0, 60.0  # seconds between checkpoints
_SHARE = 0.05  # of the run's time: the most that a crash loses, and the most that goes on writing states
_FASTEST = 150e6  # bytes a second. Draws that come faster are made again about as soon as they are written and read
_PIECE = 1 << 17  # numbers, few enough to be turned into rows within the processor's cache
_STATE = "state.npz"
_FIELDS = ("variables", "first_row", "sweeps", "seconds", "nodes", "divergences")


@dataclass(frozen=True)
class Entry:
    """A run as it last stood. `notes` are its writer's own."""

    settings: Settings
    run: SavedRun
    notes: Mapping[str, Any]

    def run_on(self, target: Target, sampler: Sampler) -> Run | None:
        """None unless this sampler is shown to go on exactly as the writer's would have."""
        run = Run(target, sampler, self.settings, saved=self.run)
        same = self.run.replay and run.stored_until == self.run.replay.sweeps[0] and not run.warm_up
        return run if same else None


@dataclass(frozen=True)
class _Draws:
    """A file of rows, each shaped (variable, chain), and how much of it a state vouches for."""

    first_row: int = 0
    thin: int = 0
    rows: int = 0
    crc: int = 0

    @property
    def name(self) -> str:
        return f"draws-{self.first_row}-{self.thin}"


class Journal:
    """Of one run, whose `key` says what it is of. It writes on a thread of its own, and no trouble stops the run."""

    def __init__(self, folder: Path, key: str, seconds: float = 0.0) -> None:
        self.folder, self.key = folder, key
        self.trouble = ""  # why the latest checkpoint could not be written
        self._draws = _Draws()
        self._thread: threading.Thread | None = None
        self._seconds = seconds  # the run's, when it was last safe
        self._cost = 0.0

    @property
    def exists(self) -> bool:
        return os.path.exists(self.folder / _STATE)

    def is_due(self, seconds: float) -> bool:
        """For a run that has sampled for this long."""
        gap = max(min(max(_SHARE * seconds, SHORTEST_GAP), _LONGEST_GAP), self._cost / _SHARE)
        return seconds >= self._seconds + gap and not (self._thread and self._thread.is_alive())

    def keep(self, run: Run, notes: Mapping[str, Any]) -> None:
        """Call it between two batches of sweeps. It returns before the checkpoint is written."""
        self.wait()
        self._seconds, began = run.seconds, time.thread_time()
        size = 8 * run.values[:, :, : run.rows.upto(run.sweeps)].size
        if run.failure or run.warm_up or size > _FASTEST * run.seconds:
            return
        entry = Entry(run.settings, run.saved(), notes)
        self._cost = time.thread_time() - began
        self._thread = threading.Thread(target=self._write, args=(entry,), name="checkpoint")
        self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def remove(self) -> None:
        self.wait()
        self._draws = _Draws()
        shutil.rmtree(self.folder, ignore_errors=True)

    def read(self, settings: Settings) -> Entry | None:
        """None if there is none, or it is damaged or of another key. Later checkpoints add to the one that is read."""
        # Damage shows in many ways, and whichever it is, the run can be made again.
        with suppress(Exception), np.load(self.folder / _STATE) as state:
            told = json.loads(state["told"].tobytes())
            if told["key"] != self.key:
                return None
            settings, draws = replace(settings, **told["settings"]), _Draws(**told["draws"])
            fields: dict[str, Any] = {name: tuple(x) if isinstance(x, list) else x for name, x in told["run"].items()}
            values, crc = allocate(len(fields["variables"]), settings.chains, draws.rows)[:, :, : draws.rows], 0
            with (self.folder / draws.name).open("rb") as file:
                for piece in _pieces(values):
                    content = file.read(8 * piece.size)
                    piece[:], crc = np.frombuffer(content).reshape(piece.shape), zlib.crc32(content, crc)
            if crc == draws.crc:
                replay = Replay(told["fingerprint"], tuple(told["replay"]), state["replay"])
                listed = told.get("tallies", ())
                tallies = tuple(Tally(name, tuple(at), state[f"arr_{k}"]) for k, (name, at) in enumerate(listed))
                run = SavedRun(**fields, values=values, state=state["state"], replay=replay, tallies=tallies)
                self._draws, self._seconds = draws, run.seconds
                return Entry(settings, run, told["notes"])
        return None

    def _write(self, entry: Entry) -> None:
        """The state takes the old one's place once its draws are on the disk, so a kill leaves one or the other."""
        try:
            self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.folder.mkdir(0o700, exist_ok=True)
            draws = self._append(entry)
            began = time.thread_time()
            self._write_state(entry, draws)
            self._cost += time.thread_time() - began
            self._draws, self.trouble = draws, ""
            for file in self.folder.iterdir():
                if file.name not in (_STATE, draws.name):
                    file.unlink()
        except OSError as error:
            self.trouble = f"{error.strerror or error}"
            if not os.path.exists(self.folder / self._draws.name):
                self._draws = _Draws()

    def _append(self, entry: Entry) -> _Draws:
        """A run that has been thinned begins another file."""
        values, draws = entry.run.values, _Draws(entry.run.first_row, entry.settings.thin)
        if draws.name == self._draws.name and os.path.exists(self.folder / draws.name):
            draws = self._draws
        if shutil.disk_usage(self.folder).free < 8 * (values[:, :, draws.rows :].size + values.size):
            raise OSError("there would be no room left on the disk for the draws themselves")
        crc = draws.crc
        with open(self.folder / draws.name, "ab", opener=_private) as file:
            file.truncate(8 * values[:, :, : draws.rows].size)
            for piece in _pieces(values[:, :, draws.rows :]):
                content = np.ascontiguousarray(piece).data
                file.write(content)
                crc = zlib.crc32(content, crc)
            file.flush()
            os.fsync(file.fileno())
        return replace(draws, rows=values.shape[2], crc=crc)

    def _write_state(self, entry: Entry, draws: _Draws) -> None:
        run, partial = entry.run, self.folder / "state.part"
        assert run.replay is not None
        tallies = run.tallies if run.replay.sweeps[0] else ()  # one sampler's own are in its checkpoints
        told = {
            "key": self.key,
            "settings": {name: getattr(entry.settings, name) for name in ("draws", "burn_in", "thin")},
            "draws": vars(draws),
            "run": {name: getattr(run, name) for name in _FIELDS},
            "fingerprint": run.replay.fingerprint,
            "replay": run.replay.sweeps,
            "tallies": [(tally.array, tally.sweeps) for tally in tallies],
            "notes": entry.notes,
        }
        with open(partial, "wb", opener=_private) as file:
            np.savez(
                file,
                *(tally.totals for tally in tallies),
                told=np.frombuffer(json.dumps(told).encode(), np.uint8),
                state=run.state,
                replay=run.replay.states,
            )
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self.folder / _STATE)


def _pieces(values: np.ndarray) -> list[np.ndarray]:
    """Views of whole rows, each shaped (row, variable, chain)."""
    rows = values.transpose(2, 0, 1)
    step = max(1, _PIECE // math.prod(rows.shape[1:]))
    return [rows[at : at + step] for at in range(0, len(rows), step)]


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
