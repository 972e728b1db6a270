"""The window, on saved draws that today's sampler cannot replay."""

from dataclasses import replace

import numpy as np

from gibbs_core.work import open_work, save_work
from gibbs_gui.export.animation import save_animation
from gibbs_gui.export.stage import Stage
from tests.core.test_work import old


def test_they_are_stepped_through_as_stored_and_new_sweeps_are_replayed(app, tmp_path):
    save_work(work := old("1-metropolis"), tmp_path / "w.gibbs")
    card, player, rows = app.window.workspace.step, app.player, work.run.values[:, 0].T
    assert app.open(tmp_path / "w.gibbs").sweep == 720
    assert card.heading.text() == "Sweep 720, as stored" and not app.window.workspace.banner.isVisible()
    assert card.stored.isVisible() and "cannot be replayed" in card.stored.text()
    for move, sweep in ((player.back, 716), (player.reset, 0), (player.step, 4), (player.finish_sweep, 8)):
        move()
        assert app.settle().sweep == sweep and app.snapshot.step is None
        np.testing.assert_array_equal(app.snapshot.paths[0, -1], rows[sweep // 4])

    app.session.set_settings(draws=100)
    app.finish()
    player.seek(720 * 2)
    app.settle()
    player.step()
    np.testing.assert_array_equal(app.settle().step.before, rows[-1])
    assert card.heading.text() == "Sweep 721, step 1: moving x" and not card.stored.isVisible()
    app.save(tmp_path / "w.gibbs")
    np.testing.assert_array_equal(open_work(tmp_path / "w.gibbs").run.values[:, :, : len(rows)], work.run.values)


def test_they_come_back_after_a_change_is_undone(app, tmp_path):
    save_work(work := old("1-metropolis"), tmp_path / "w.gibbs")
    app.open(tmp_path / "w.gibbs")
    app.session.set_settings(seed=3)
    assert app.finish().stored is None
    app.qtbot.wait(1100)  # or the two changes would count as one
    app.window.commands["undo"].trigger()
    app.settle()
    np.testing.assert_array_equal(app.player.frame.sampled.kept, work.run.values[:, :, -40:])


def test_an_impossible_last_state_is_announced(app, tmp_path):
    work = old("1-interrupted")
    save_work(replace(work, run=replace(work.run, values=work.run.values + 30)), tmp_path / "w.gibbs")
    app.open(tmp_path / "w.gibbs")
    assert "impossible" in app.window.workspace.banner.label.text() and app.snapshot.stored.until == 133


def test_an_animation_shows_them_as_stored(app, tmp_path, monkeypatch):
    save_work(work := old("1-metropolis"), tmp_path / "w.gibbs")
    app.open(tmp_path / "w.gibbs")
    shown = []
    monkeypatch.setattr(Stage, "shoot", lambda _, frame, *rest: shown.append(frame) or np.zeros((2, 2, 3), np.uint8))
    save_animation(app.player.frame, tmp_path / "a.gif", 8)
    np.testing.assert_array_equal(shown[-1].snapshot.paths, work.run.values[:, :, :3].transpose(1, 2, 0))
