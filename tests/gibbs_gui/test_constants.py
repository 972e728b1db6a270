import numpy as np

import gibbs_gui as gibbs
from gibbs_core.compile.build import COMPILER


def visible(panel):
    return [name for name, slider in panel.sliders.items() if slider.isVisible()]


def test_a_drag_replays_the_run_with_the_same_kernel(app, tmp_path):
    app.open("midge-wings")
    steps = app.finish().sweep
    panel, kernel = app.window.workspace.parameters, app.session.setup.prepared.sampler.kernel
    slider, compilations = panel.sliders["tau.rate"], COMPILER.compilations
    slider.setSliderDown(True)
    for _ in range(12):
        slider.setValue(slider.value() + 1)
        app.qtbot.wait(5)
    slider.setSliderDown(False)
    app.type(panel.boxes["mu.sd"], "0.05")
    assert app.settle().sweep == steps
    setup = app.session.setup
    assert setup.parameters == {"tau.rate": 0.02, "mu.sd": 0.05}
    assert panel.sliders["tau.rate"] is slider
    assert (setup.prepared.sampler.kernel, COMPILER.compilations) == (kernel, compilations)
    options = {name: getattr(setup.settings, name) for name in ("draws", "burn_in", "chains", "seed", "scheme")}
    fit = gibbs.sample("midge-wings", parameters=setup.parameters, **options)
    assert np.array_equal(app.player.frame.draws.kept[0], fit["mu"])

    panel.pin("tau.rate", True)
    app.save(tmp_path / "w.gibbs")
    panel.reset.click()
    app.settle()
    assert app.session.setup.parameters == {} and panel.boxes["mu.sd"].value() == 0.95
    app.open(tmp_path / "w.gibbs")
    assert (panel.boxes["mu.sd"].value(), panel.pinned) == (0.05, ["tau.rate"])
    assert np.array_equal(app.player.frame.sampled.kept[0], fit["mu"])


def test_a_value_that_is_refused_is_put_back(app):
    app.open("hierarchy")
    box = app.window.workspace.parameters.boxes["y"]
    with app.qtbot.waitSignal(app.session.problem, check_params_cb=bool, timeout=60_000) as problem:
        app.type(box, "21")
    assert "at most 20" in str(problem.args[0])
    assert box.value() == 15 and app.session.setup.parameters == {}


def test_reaching_for_a_mean_of_zero_compiles_ahead(app):
    app.open("linear-regression")
    panel = app.window.workspace.parameters
    panel.sliders["alpha.mean"].setFocus()
    app.until(lambda: not panel._ahead.busy)
    loaded = set(COMPILER._loaded)
    app.type(panel.boxes["alpha.mean"], "2.5")
    app.settle()
    assert app.session.setup.parameters == {"alpha.mean": 2.5} and set(COMPILER._loaded) == loaded


def test_many_sliders_are_folded_and_the_chosen_are_presented(app):
    app.open("mixture")
    panel = app.window.workspace.parameters
    assert (len(visible(panel)), panel.more.text()) == (4, "5 more")
    panel.more.click()
    assert len(visible(panel)) == 9
    app.type(panel.boxes["tau.rate"], "20")
    app.settle()
    panel.more.click()
    assert visible(panel)[4:] == ["tau.rate"]
    panel.set_presenting(True)
    assert "tau.rate" in visible(panel) and len(visible(panel)) == 3
    panel.pin("p.a", True)
    assert visible(panel) == ["p.a"]
