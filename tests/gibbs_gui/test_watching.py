import time
from concurrent.futures import wait

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer

from gibbs_core.compile.build import COMPILER
from gibbs_gui.state import worker
from gibbs_gui.state.player import FLAT_OUT, automatic_speed
from gibbs_gui.theme import DARK, LIGHT, colours
from gibbs_gui.widgets.formula import Formula
from tests.support import sample, target_of

Key, Modifier, LEFT = Qt.Key, Qt.KeyboardModifier, Qt.MouseButton.LeftButton


def on_screen(canvas, plot, x, y):
    return canvas.mapFromScene(plot.vb.mapViewToScene(QPointF(x, y)))


def test_first_launch(app):
    settings, joint = app.session.setup.settings, app.window.tabs.plot.joint
    assert "Gibbs" in app.window.windowTitle()
    assert (settings.chains, settings.burn_in, settings.draws) == (1, 20, 5000)
    assert app.snapshot.starts.tolist() == [[-10, -10]]
    assert all(low < -10 and high > 3 for low, high in joint.main.vb.viewRange())
    start = on_screen(joint, joint.main, -10, -10)
    assert app.inked(joint, LIGHT.ink)[start.y() - 8 : start.y() + 8, start.x() - 8 : start.x() + 8].sum() > 20
    assert app.window.minimumSizeHint().width() <= 1280
    assert app.window.minimumSizeHint().height() <= 720


def test_the_keys_step_through_a_sweep(app):
    app.window.tabs.plot.joint.legend.choose((), wanted=False)  # which is orange too
    joint, panel = app.window.tabs.plot.joint, app.window.workspace.step
    assert not app.inked(joint, LIGHT.conditional).any()
    app.key(Key.Key_Right)
    first = app.settle().step
    assert "mean = 0 + 0.5 × 1 × (−10 − 0)/1 = −5" in panel.numbers.text()
    assert panel.outcome.text().startswith("Drew x = −")
    rows, columns = np.nonzero(app.inked(joint, LIGHT.conditional))
    assert abs(columns[rows == rows.min()].mean() - on_screen(joint, joint.main, -5, 0).x()) < 6  # the curve's peak
    app.until(lambda: panel.formula.ready)
    assert app.inked(panel.formula, LIGHT.ink).sum() > 300

    app.key(Key.Key_Right, Modifier.ShiftModifier)
    assert app.settle().view.steps == 2
    app.key(Key.Key_Left)
    np.testing.assert_array_equal(app.settle().step.after, first.after)
    app.key(Key.Key_R, Modifier.ControlModifier)
    assert app.settle().step is None


def test_space_starts_and_pauses_and_the_path_is_the_command_lines(app):
    app.key(Key.Key_Space)
    app.until(lambda: app.snapshot.view.steps >= 1)
    assert app.window.commands["start"].text() == "Pause"
    app.key(Key.Key_Space)
    assert app.settle().view.steps < 10
    app.window.speed.slider.setValue(1000)
    app.key(Key.Key_Space)
    app.settle()
    expected = sample(target_of("bivariate-normal"), seed=1234, burn_in=20, draws=5000).kept()[:, :1]
    np.testing.assert_array_equal(app.player.frame.draws.kept, expected)


def test_the_automatic_speed_is_slow_for_twenty_sweeps_and_then_is_not():
    seconds = np.cumsum([1 / automatic_speed(steps, 2) for steps in range(10_040)])
    assert seconds[39] > 10
    assert seconds[-1] - seconds[39] < 10


def test_burn_in_is_grey_and_kept_draws_are_not(app):
    joint = app.window.tabs.plot.joint
    app.window.tabs.plot.timeline.slider.setValue(30)
    app.settle()
    assert "15 burn-in draws" in app.window.workspace.estimates.figures.caption
    assert not app.inked(joint, LIGHT.draws).any()
    app.finish()
    blue = app.inked(joint, LIGHT.draws)
    assert min(blue[:60].sum(), blue[:, -70:].sum(), blue[80:, :-90].sum()) > 1000  # both histograms, and the scatter
    assert app.inked(app.window.tabs.plot.traces, LIGHT.draws).sum() > 3000
    kept = app.player.frame.draws.kept
    assert ("sd x", f"{kept[0].std(ddof=1):.3f}", "1.000") in app.window.workspace.estimates.figures.rows


def test_more_draws_move_none(app):
    app.type(app.window.workspace.settings.boxes["draws"], "300")
    few = app.finish().dots
    app.type(app.window.workspace.settings.boxes["draws"], "2,000")
    many = app.settle().dots
    assert many.shape[1] == 2000
    np.testing.assert_array_equal(many[:, :300], few)


def test_dragging_the_burn_in(app):
    app.finish()
    before, traces = app.player.frame.draws.kept, app.window.tabs.plot.traces
    here, there = (on_screen(traces, traces.rows[0].plot, sweep, -5) for sweep in (20, 1000))
    app.qtbot.mouseMove(traces.viewport(), here + QPoint(0, 1))
    app.qtbot.wait(30)
    app.qtbot.mousePress(traces.viewport(), LEFT, pos=here)
    for point in ((here + there) / 2, there):
        app.qtbot.wait(30)
        app.qtbot.mouseMove(traces.viewport(), point)
    app.qtbot.mouseRelease(traces.viewport(), LEFT, pos=there)
    app.settle()
    burn_in = int(app.window.workspace.settings.boxes["burn_in"].value())
    assert 950 < burn_in < 1050
    np.testing.assert_array_equal(app.player.frame.draws.kept[:, :, :100], before[:, :, burn_in - 20 : burn_in + 80])


def test_dragging_rho_reshapes_the_cloud_without_compiling(app):
    before, compilations, slider = (
        app.finish().dots,
        COMPILER.compilations,
        app.window.workspace.parameters.sliders["rho"],
    )
    slider.setValue(slider.value() + 1)
    assert 0 < np.abs(app.settle().dots - before).max() < 0.2
    slider.setValue(slider.maximum())
    assert app.settle().truth.moments.correlation > 0.98
    assert COMPILER.compilations == compilations


def test_clicking_sets_the_start(app):
    joint = app.window.tabs.plot.joint
    app.finish()
    app.qtbot.mouseClick(joint.viewport(), LEFT, pos=on_screen(joint, joint.main, 2, -6))
    app.until(lambda: app.snapshot.view.steps == 0)
    np.testing.assert_allclose(app.settle().starts[0], [2, -6], atol=0.15)
    assert app.window.workspace.start.fields["y"].value() == app.snapshot.starts[0, 1]


def test_bad_values_get_a_message_and_leave_the_run_alone(app):
    kept = app.finish().dots
    for field, text, words in (
        (app.window.workspace.parameters.boxes["rho"], "1", "less than 1"),
        (app.window.workspace.parameters.boxes["sigma_x"], "-2", "greater than 0"),
        (app.window.workspace.settings.boxes["draws"], "1e13", "memory"),
        (app.window.workspace.settings.boxes["chains"], "0", "at least 1"),
    ):
        before = field.value()
        app.type(field, text)
        app.until(lambda words=words: words in app.window.workspace.banner.label.text())
        np.testing.assert_array_equal(app.settle().dots, kept)
        assert app.window.workspace.banner.isVisible()
        assert field.value() == before
    app.open("gamma-gaussian")
    app.type(app.window.workspace.start.fields["x"], "-1")
    app.until(lambda: "outside the support" in app.window.workspace.banner.label.text())
    assert app.window.workspace.start.fields["x"].value() == 5


def test_a_table_is_shown_as_its_table(app):
    picker, table = app.window.workspace.picker, app.window.tabs.plot.table
    picker.name.click()
    picker.gallery.tiles["vaccines"].click()
    app.settle()
    app.key(Key.Key_Right)
    app.settle()
    assert "P(MVC) = 0.2222" in app.window.workspace.step.numbers.text()
    rows, columns = np.nonzero(app.inked(table, LIGHT.conditional))
    assert columns.max() < table.cell(0, 1).left() + 4
    assert np.ptp(rows) > 2.9 * table.cell(0, 0).height()
    app.qtbot.mouseClick(table, LEFT, pos=table.cell(2, 1).center().toPoint())
    app.until(lambda: app.snapshot.starts.tolist() == [[2, 1]])


def test_dark(app):
    app.finish()
    app.key(Key.Key_D, Modifier.ControlModifier)
    assert colours() is DARK
    app.qtbot.wait(50)
    assert np.median(app.pixels(app.window.tabs.plot.joint)) < 40
    assert app.inked(app.window.tabs.plot.joint, DARK.draws).sum() > 3000


def test_export(app, tmp_path):
    app.finish()
    app.window.exports.write_draws(tmp_path / "missing" / "d.npz")
    app.until(lambda: "does not exist" in app.window.workspace.banner.label.text())
    app.window.exports.write_draws(tmp_path / "d.npz")
    app.until(lambda: "5,000 draws" in app.window.statusBar().currentMessage())
    with np.load(tmp_path / "d.npz") as arrays:
        np.testing.assert_array_equal(arrays["x"], app.player.frame.draws.kept[0])


def test_slices_shorten_again_after_a_hold_up_unless_sweeps_are_slow():
    seconds = worker.slice_after(0.1, sweep_seconds=1e-7)
    for _ in range(10):
        seconds = worker.slice_after(0.8 * seconds, sweep_seconds=1e-7)  # a snapshot sums up the slice's draws
    assert seconds < 1 / 60
    assert worker.slice_after(0.1, sweep_seconds=0.05) >= 0.3


def test_frames_that_are_slow_to_show_leave_timers_their_turn(app, qtbot):
    events, timer = [], QTimer(app.window, interval=10, timerType=Qt.TimerType.PreciseTimer)

    def show_slowly(frame):
        events.append("frame" if frame.behind else "caught up")
        time.sleep(0.04)  # so that the next frame and the timer are both waiting
        if events.count("frame") == 10:
            app.player.pause()

    timer.timeout.connect(lambda: events.append("timer"))
    app.session.set_settings(draws=100_000_000)
    app.player.set_speed(FLAT_OUT)
    app.player.framed.connect(show_slowly)
    timer.start()
    app.player.toggle()
    with qtbot.waitSignal(app.player.state_changed, timeout=60_000, check_params_cb=lambda: not app.player.playing):
        pass
    assert "frame" in events
    assert " ".join(events).count("frame frame") <= 1


def test_closing_in_mid_run_and_mid_export(app, tmp_path, questions):
    app.session.set_settings(draws=100_000_000)
    app.player.set_speed(FLAT_OUT)
    app.key(Key.Key_Space)
    app.until(lambda: app.snapshot.count > 3_000_000)
    app.window.exports.write_draws(tmp_path / "d.csv")
    assert app.window.close()
    assert "export" in questions[0]
    assert not list(tmp_path.iterdir())


def test_formulas_set_at_the_same_time_are_not_garbled(app):
    formulas = [Formula() for _ in range(6)]
    for k, formula in enumerate(formulas):
        formula.resize(300, 60)
        formula.show_pieces([rf"\frac{{{'ABCDEF'[k]}^{k}}}{{\zeta_{'ghijkl'[k]}}} + \Xi"])
    app.until(lambda: all(formula.ready for formula in formulas))
    assert all(60 < app.inked(formula, LIGHT.ink).sum() < 500 for formula in formulas)


def test_only_a_slider_waits_for_the_exact_answer(app, monkeypatch):
    waits = []
    monkeypatch.setattr(worker, "wait", lambda futures, seconds: waits.append(seconds) or wait(futures, seconds))
    app.open("narrow-ridge")
    assert waits == [0]
    app.session.set_parameter("rho", 0.5)
    app.settle()
    assert len(waits) == 2 and waits[1] > 0
