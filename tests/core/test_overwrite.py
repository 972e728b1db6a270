from dataclasses import replace
from pathlib import Path

import pytest

from gibbs_core.errors import InputError
from gibbs_core.overwrite import refuse_input, refuse_loss
from gibbs_core.read.attachments import data_from
from gibbs_core.read.models import Source, open_source
from gibbs_core.run.settings import Settings
from gibbs_core.work import Work, save_work
from tests.support import sample, target_of

MODEL = Source("m.bug", "bugs", "model { m ~ dnorm(0, 1) }")


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize("name", ["d.csv", "d.gibbs", "d.coda/CODAindex.txt"])
def test_an_input_is_known_by_any_name(tmp_path, name, link):
    data, other = tmp_path / ("y.txt" if link else name.replace("gibbs", "nc")), tmp_path / name
    other.parent.mkdir(exist_ok=True)
    data.write_text("y\n1\n")
    try:
        link(other, data) if link else None
    except OSError:
        pytest.skip("links are not allowed here")
    out = (other if link else data).relative_to(tmp_path).parts[0]
    with pytest.raises(InputError, match="which this work reads"):
        refuse_input(tmp_path / ".." / tmp_path.name / out, MODEL, [tmp_path / "gone.csv", data])
    refuse_input(tmp_path / "new.csv", MODEL, [data])


def test_an_export_never_follows_a_link_to_saved_work(tmp_path):
    save_work(Work(MODEL, {}, Settings()), tmp_path / "w.GIBBS")
    try:
        for name in ("latest.csv", "latest.gibbs"):
            (tmp_path / name).symlink_to(tmp_path / "w.GIBBS")
    except OSError:
        pytest.skip("links are not allowed here")
    with pytest.raises(InputError, match="link to the saved work"):
        refuse_input(tmp_path / "latest.csv", MODEL)
    refuse_input(tmp_path / "latest.gibbs", MODEL)


def test_saved_work_knows_its_files_by_name_and_content(tmp_path):
    data, table = tmp_path / "y.csv", tmp_path / "t.csv"
    data.write_text("y,x\n1,2\n3,4\n")
    table.write_text("a/b,u,v\np,1,2\nq,3,4\n")
    for path, source in ((data, replace(MODEL, data=data_from(data))), (table, open_source(str(table)))):
        with pytest.raises(InputError, match="was read from that file"):
            refuse_input(path, source)
        path.write_text("chain,sweep,m\n1,1,0.5\n")
        refuse_input(path, source)


def work_of(parameters=(), **settings):
    run = sample(
        target_of("bivariate-normal", **dict(parameters)), **{"draws": 50, "burn_in": 10, "thin": 2, **settings}
    )
    return Work(open_source("bivariate-normal"), dict(parameters), run.settings, "mine", run=run.saved())


@pytest.fixture
def saved(tmp_path):
    save_work(work_of(), tmp_path / "w.gibbs")
    return tmp_path / "w.gibbs"


@pytest.mark.parametrize("change", [{}, {"draws": 80}, {"burn_in": 20}, {"parameters": {"mu_x": 0.0}}])
def test_the_same_run_may_be_saved_again(saved, change):
    work = replace(work_of(**change), notes="mine, and more")
    assert refuse_loss(saved, work).notes == "mine"
    assert refuse_loss(saved, replace(work, run=None), planned=True).notes == "mine"


@pytest.mark.parametrize("planned", [False, True])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"draws": 49}, "longer run"),
        ({"burn_in": 11}, "other sweeps"),
        ({"seed": 987654321}, "other settings"),
        ({"chains": 1}, "other settings"),
        ({"parameters": {"rho": 0.1}}, "other settings"),
    ],
)
def test_another_run_is_refused(saved, change, words, planned):
    work = work_of(**change)
    with pytest.raises(InputError, match=words):
        refuse_loss(saved, replace(work, run=None) if planned else work, planned)


def test_every_other_loss_is_refused(saved):
    work = work_of()
    for other, words in (
        (replace(work, notes=""), "notes"),
        (replace(work, source=MODEL), "another model"),
        (replace(work, run=None), "longer run"),
        (replace(work, run=replace(work.run, values=work.run.values + 1)), "other draws"),
    ):
        with pytest.raises(InputError, match=words):
            refuse_loss(saved, other)
    saved.write_bytes(saved.read_bytes()[:-50])
    with pytest.raises(InputError, match="may hold a run"):
        refuse_loss(saved, work)
    saved.write_bytes(b"")
    assert refuse_loss(saved, work) is None
