"""Saved work: one `.gibbs` file with the model, its data, the settings, the notes, the view, the draws,
the kept fits and any lesson.

It is a zip archive of JSON and of arrays in NumPy's format. Nothing in it is code or a pickle.
"""

from __future__ import annotations

import json
import math
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.atomic import replacing
from gibbs_core.errors import Cancelled, InputError, Progress, unwatched
from gibbs_core.read.attachments import Attachment
from gibbs_core.read.models import KINDS, Source
from gibbs_core.run.memory import fits_in_memory
from gibbs_core.run.saved import Replay, SavedRun, Tally
from gibbs_core.run.settings import MOST_SWEEPS, Settings
from gibbs_core.work.format_1 import converted_run, converted_view
from gibbs_core.work.parking import PIECE, parked, pieces

SUFFIX = ".gibbs"
FORMAT, VERSION = "gibbs-gui work", 4
MOST_JSON_BYTES = 300_000_000
EXHIBIT = "lesson"  # the key under which a view names the gallery model that the work came from
_LESSON = "lesson/"


@dataclass(frozen=True, eq=False)
class Work:
    """`view` belongs to the window. If `guessed`, the draws are from the user's own conditionals."""

    source: Source
    parameters: Mapping[str, float]
    settings: Settings
    notes: str = ""
    view: dict[str, Any] = field(default_factory=dict)
    run: SavedRun | None = None
    guessed: bool = False
    estimates: tuple[str, ...] = ()
    fits: tuple[KeptFit, ...] = ()
    lesson: Handout | None = None


@dataclass(frozen=True)
class Handout:
    """A lesson's text, and how far the student has got. While it runs, `home` is the work that it was attached to."""

    text: str
    progress: dict[str, Any] = field(default_factory=dict)
    home: Work | None = None


@dataclass(frozen=True, eq=False)
class KeptFit:
    """A run that is kept beside the current one. It is `automatic` until the user asks for it, or names it."""

    name: str
    work: Work
    automatic: bool = False


def save_work(work: Work, path: Path, progress: Progress = unwatched) -> None:
    """Each kept fit has a folder, laid out like the work itself. Data that it shares with the work is written once."""
    described, arrays = _described(work)
    described["fits"] = [{"name": fit.name, "automatic": fit.automatic} for fit in work.fits]
    documents = {"work.json": described}
    for k, fit in enumerate(work.fits):
        documents[f"{_folder(k)}work.json"], own = _described(fit.work, shared=work.source.data)
        arrays |= {_folder(k) + name: array for name, array in own.items()}
    if lesson := work.lesson:
        described["lesson"] = {"text": lesson.text, "progress": lesson.progress, "home": lesson.home is not None}
        if lesson.home:
            documents[f"{_LESSON}work.json"], _ = _described(replace(lesson.home, run=None), shared=work.source.data)
    done, total = 0, sum(array.size for array in arrays.values())
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, document in documents.items():
            archive.writestr(name, json.dumps(document, indent=1), zipfile.ZIP_DEFLATED, compresslevel=1)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(
                    member, {"descr": "<f8", "fortran_order": False, "shape": array.shape}
                )
                for piece in pieces(array):
                    member.write(piece)
                    progress((done := done + len(piece) // 8) / total)


def _folder(fit: int) -> str:
    return f"fits/{fit + 1}/"


def _described(work: Work, shared: Sequence[Attachment] = ()) -> tuple[dict[str, Any], dict[str, Array]]:
    run, arrays = work.run, {}
    data = [shared.index(file) if file in shared else asdict(file) for file in work.source.data]
    described: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "source": asdict(work.source.with_simulated(work.parameters)) | {"data": data},
        "parameters": dict(work.parameters),
        "settings": asdict(work.settings),
        "notes": work.notes,
        "view": work.view,
        "guessed": work.guessed,
        "estimates": work.estimates,
        "run": run and {name: getattr(run, name) for name in ("variables", "first_row", "sweeps", "seconds", "nodes")},
    }
    if run:
        described["divergences"] = run.divergences
        if run.replay:
            described["replay"] = {"fingerprint": run.replay.fingerprint, "sweeps": run.replay.sweeps}
            arrays["replay"] = run.replay.states
        described["tallies"] = [{"array": tally.array, "sweeps": tally.sweeps} for tally in run.tallies]
        arrays |= {f"totals/{k + 1}": tally.totals for k, tally in enumerate(run.tallies)}
        arrays |= {"state": run.state, "values": run.values}
    return described, arrays


def open_work(path: Path, progress: Progress = unwatched) -> Work:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, progress)
    except InputError as error:
        raise error.within(str(path)) from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"The file cannot be read: {error.strerror}.", source=str(path)) from None
    except Cancelled:
        raise
    except Exception as error:  # damage shows in many ways, in zipfile, zlib, json and the fields' types
        cause = (
            f"This file is damaged, or is not saved work from Gibbs GUI ({type(error).__name__}: {str(error)[:100]})."
        )
        raise InputError(cause, source=str(path)) from None


def _read(archive: zipfile.ZipFile, progress: Progress) -> Work:
    """The kept fits come first, since each leaves the memory before the next is read."""
    described, fits = _document(archive, ""), []

    def inner(folder: str) -> Work:
        own, shared = _document(archive, folder), described["source"]["data"]
        own["source"]["data"] = [shared[file] if isinstance(file, int) else file for file in own["source"]["data"]]
        return _work(archive, folder, own, progress)

    for k, listed in enumerate(described.get("fits", ())):
        work = inner(_folder(k))
        if work.run is None:
            raise ValueError("a kept fit has no draws")
        fits.append(KeptFit(str(listed["name"]), replace(work, run=parked(work.run)), bool(listed["automatic"])))
    if lesson := described.get("lesson"):
        lesson = Handout(str(lesson["text"]), dict(lesson["progress"]), inner(_LESSON) if lesson["home"] else None)
    return replace(_work(archive, "", described, progress), fits=tuple(fits), lesson=lesson or None)


def _document(archive: zipfile.ZipFile, folder: str) -> Any:
    if archive.getinfo(f"{folder}work.json").file_size > MOST_JSON_BYTES:
        raise InputError(f"Its model and data take more than the limit of {MOST_JSON_BYTES // 10**6} MB.")
    described = json.loads(archive.read(f"{folder}work.json"))
    if described["format"] != FORMAT:
        raise ValueError("its format is another")
    if described["version"] > VERSION:
        raise InputError(
            f"It was saved by a newer Gibbs GUI, in format {described['version']}. This one reads format {VERSION}. "
            "Upgrade to open it."
        )
    return described


def _work(archive: zipfile.ZipFile, folder: str, described: Any, progress: Progress) -> Work:
    source, given, run = Source.from_dict(described["source"]), described["settings"], described["run"]
    if source.kind not in KINDS.values():
        raise ValueError("its kind of model is unknown")
    for attachment in (*source.data, *source.inits):
        attachment.file()
    settings = Settings(
        **{name: int(given[name]) for name in ("draws", "burn_in", "thin", "chains", "seed")},
        scheme=str(given["scheme"]),
        monitor=tuple(map(str, given["monitor"])),
        inits=_numbers(given["inits"]),
        first_start=_numbers(given["first_start"]),
        step_size=None if given.get("step_size") is None else float(given["step_size"]),
    )
    view, guessed = dict(described["view"]), bool(described["guessed"])
    if run and described["version"] == 1:
        values, states = _array(archive, "values", 3, progress), _array(archive, "states", 3, progress)
        run = converted_run(run, values, states, source, settings)
        view = converted_view(view, run, settings)
    elif run:
        diverged, uncovered = (int(np.clip(int(n), 0, 2**60)) for n in described.get("divergences", (0, 0)))
        run = SavedRun(
            tuple(map(str, run["variables"])),
            int(run["first_row"]),
            int(run["sweeps"]),
            float(run["seconds"]),
            _array(archive, f"{folder}values", 3, progress),
            tuple(map(str, run["nodes"])),
            _array(archive, f"{folder}state", 2, progress),
            _replay(archive, folder, described.get("replay")),
            (diverged, uncovered),
            tuple(_tally(archive, f"{folder}totals/{k}", own) for k, own in enumerate(described.get("tallies", ()), 1)),
        )
    if run and not 0 <= run.first_row + run.sweeps <= 2 * MOST_SWEEPS:
        raise ValueError("its sweeps are out of range")
    listed = described.get("estimates", view.get("estimates"))  # format 1 had them only in the window's view
    estimates = tuple(text for text in listed if isinstance(text, str)) if isinstance(listed, list) else ()
    parameters = _numbers(described["parameters"])
    return Work(source, parameters, settings, str(described["notes"]), view, run, guessed, estimates)


def _replay(archive: zipfile.ZipFile, folder: str, described: Any) -> Replay | None:
    """The draws do not need it, so they outlive any damage to it."""
    with suppress(Exception):
        sweeps = tuple(map(int, described["sweeps"]))
        return Replay(str(described["fingerprint"]), sweeps, _array(archive, f"{folder}replay", 3, unwatched))
    return None


def _tally(archive: zipfile.ZipFile, name: str, described: Any) -> Tally:
    return Tally(str(described["array"]), tuple(map(int, described["sweeps"])), _array(archive, name, 3, unwatched))


def _numbers(given: Mapping[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in given.items()}


def _array(archive: zipfile.ZipFile, name: str, axes: int, progress: Progress) -> Array:
    with archive.open(f"{name}.npy") as member:
        np.lib.format.read_magic(member)
        shape, by_columns, dtype = np.lib.format.read_array_header_1_0(member)
        size = math.prod(shape)
        if (
            by_columns
            or dtype != "<f8"
            or len(shape) != axes
            or 8 * size + member.tell() != archive.getinfo(member.name).file_size
        ):
            raise ValueError(f"its {name} are not as described")
        if not fits_in_memory(size, 1, 1):
            raise InputError(f"Its draws take {8e-9 * size:,.1f} GB, which is too much for the free memory.")
        numbers = np.empty(size)
        for at in range(0, size, PIECE):
            progress(at / size)
            numbers[at : at + PIECE] = np.frombuffer(member.read(8 * PIECE), "<f8")
    return numbers.reshape(shape)
