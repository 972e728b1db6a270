import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gibbs_core.errors import InputError
from gibbs_core.read.models import Source, open_source
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.opening import open_target
from gibbs_core.work import Work, open_work, save_work
from tests.bugs_support import attached

COUNTS = "model { for (i in 1:6) { u[i] ~ dnorm(m, 1); y[i] ~ dpois(exp(u[i])) }; m ~ dnorm(0, 0.1) }"
WORKS = {
    "density": Work(
        open_source("banana"), {"sigma": 0.7}, Settings(draws=300, burn_in=10, thin=2, chains=2, first_start={"x": 1.0})
    ),
    "table": Work(open_source("vaccines"), {}, Settings(draws=300, burn_in=10, chains=2)),
    "bugs": Work(
        Source("counts.bug", "bugs", COUNTS, attached(y=[0, 3, 5, 2, 9, 4]), attached(m=1)),
        {},
        Settings(draws=300, burn_in=10, chains=2, scheme="blocked", monitor=("m",)),
    ),
}


def run_of(work, **changes):
    target = open_target(work.source, work.parameters, work.settings.monitor)
    run = Run(target, Sampler.of(target, work.settings.scheme), work.settings, saved=work.run)
    assert run.adopt(replace(work.settings, **changes))
    return run


def saved(kind, path):
    work = replace(WORKS[kind], notes="Für die Übung", view={"tab": "Plot"})
    save_work(replace(work, run=run_of(work).finish().saved()), path)
    return work


@pytest.mark.parametrize("kind", WORKS)
def test_it_reopens_and_carries_on_along_the_same_path(kind, tmp_path):
    work, opened = saved(kind, tmp_path / "w.gibbs"), open_work(tmp_path / "w.gibbs")
    for field in ("source", "parameters", "settings", "notes", "view"):
        assert getattr(opened, field) == getattr(work, field)
    resumed, straight = run_of(opened, draws=900), run_of(work, draws=900).finish()
    np.testing.assert_array_equal(resumed.kept(), straight.kept()[:, :, :300])
    np.testing.assert_array_equal(resumed.rewound(1, 77).recorded, straight.rewound(1, 77).recorded)
    np.testing.assert_array_equal(resumed.finish().kept(), straight.kept())


@pytest.mark.parametrize("kind", WORKS)
def test_files_of_format_1_keep_opening(kind):
    """These files must never be written again."""
    path = Path(__file__).parent / "saved" / f"format-1-{kind}.gibbs"
    work = open_work(path)
    assert (work.notes, work.settings) == ("Für die Übung", WORKS[kind].settings)
    run = run_of(work, draws=400)
    stored = np.load(path)["values"]
    np.testing.assert_array_equal(run.finish().kept()[:, :, :300], stored[:, :, -300:])


def rewritten(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, change(content) if member == name else content)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-400]), "damaged"),
        (lambda path: path.write_text("hello"), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-900] + b"?" + path.read_bytes()[-899:]), "damaged"),
        (
            lambda path: rewritten(path, "work.json", lambda text: json.dumps(json.loads(text) | {"version": 2})),
            "newer",
        ),
        (
            lambda path: rewritten(path, "work.json", lambda text: json.dumps(json.loads(text) | {"settings": 2})),
            "damaged",
        ),
        (
            lambda path: rewritten(
                path, "values.npy", lambda array: array.replace(b"(2, 2, 311), }      ", b"(2, 2, 311000000), }")
            ),
            "damaged",
        ),
        (
            lambda path: rewritten(path, "values.npy", lambda array: array[:-8] + np.float64(1e9).tobytes()),
            "do not fit",
        ),
    ],
)
def test_damaged_and_newer_files(tmp_path, damage, words):
    saved("table", tmp_path / "w.gibbs")
    damage(tmp_path / "w.gibbs")
    with pytest.raises(InputError, match=words):
        run_of(open_work(tmp_path / "w.gibbs"))
