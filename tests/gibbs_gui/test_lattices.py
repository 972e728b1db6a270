import numpy as np
from PIL import Image
from PySide6.QtCore import QPointF


def marks(app):
    return {m.layer: m for m in app.player.frame.picture.marks if m.form != "caption"}


def painted(app, mark):
    """How pale the window is at the middle of each site."""
    plot, (height, width) = app.window.tabs.plot.picture, mark.values.shape
    ends = [plot.main.vb.mapViewToScene(QPointF(*corner)) for corner in mark.points]
    x = np.interp(np.arange(width) + 0.5, (0, width), [end.x() for end in ends])
    y = np.interp(np.arange(height) + 0.5, (0, height), [end.y() for end in ends[::-1]])
    return app.pixels(plot.viewport()).mean(axis=2)[np.ix_(y.astype(int), x.astype(int))]


def test_a_dropped_picture_is_restored_stepped_through_saved_and_reopened(app, tmp_path):
    rows, columns = np.indices((60, 80))
    clean = (rows < 20) | (columns > 60)
    Image.fromarray(clean).save(tmp_path / "corner.png")
    Image.new("L", (70, 70)).save(tmp_path / "first.png")
    app.drop(tmp_path / "first.png")  # on a model that has no use for it
    app.until(lambda: app.player.updates == 70 * 70)
    app.session.set_settings(draws=60, burn_in=50)
    app.drop(tmp_path / "corner.png")
    app.until(lambda: app.player.updates == clean.size)
    app.session.set_parameter("noise", 0.1)
    app.finish()
    app.until(lambda: app.player.frame.picture)
    assert [file.name for file in app.session.setup.prepared.source.data] == ["corner.png"]
    assert not app.window.tabs.plot.joint.isVisible()
    assert 0.08 < (app.player.frame.picture.ground[0].values != clean).mean() < 0.12
    assert "lit" not in marks(app)
    mean = marks(app)["kept"].values
    for layer in ("current", "kept"):
        assert ((painted(app, marks(app)[layer]) > 140) != clean).mean() < 0.03

    app.window.exports.write_image(tmp_path / "restored.png")
    app.until(lambda: not app.window.writer.busy)
    assert np.abs(np.asarray(Image.open(tmp_path / "restored.png")) - 255 * mean).max() < 0.51
    app.save(tmp_path / "work.gibbs")

    app.player.seek(30 * clean.size + 10 * 40 + 7)  # the eighth of its colour in row 11
    app.player.step()
    app.settle()
    assert app.snapshot.step.view.names == ("x[11,15]",)
    now, lens = marks(app)["current"].values, marks(app)["lit"].magnifier
    assert np.array_equal(lens.shades, now[8:13, 12:17])
    assert np.argwhere(lens.lit).tolist() == [[1, 2], [2, 1], [2, 3], [3, 2]]
    assert (painted(app, marks(app)["kept"])[30:36, 36:44] > 140).any()  # where it would be dark without the lens

    app.open(tmp_path / "work.gibbs")
    app.until(lambda: app.player.frame.picture and app.snapshot.sweep == 110)
    assert np.array_equal(marks(app)["kept"].values, mean)


def test_the_slider_orders_the_spins_and_a_film_has_an_image_for_each_sweep(app, tmp_path):
    app.open("ising")
    app.session.set_settings(draws=100)
    app.finish()
    agreeing = []
    for coupling in (0.1, 0.7):
        app.session.set_parameter("J", coupling)
        app.settle()
        spins = painted(app, marks(app)["current"]) > 140
        agreeing.append((spins[1:] == spins[:-1]).mean())
    assert agreeing[0] < 0.65 < 0.93 < agreeing[1]
    assert app.session.setup.model.names == ("magnetisation", "energy")

    animator = app.window.exports.animator
    animator.task.start(animator.set_stage(app.player.frame, tmp_path / "spins.gif", 4, app.window.tabs.plot))
    app.until(lambda: not animator.task.busy)
    with Image.open(tmp_path / "spins.gif") as film:
        assert film.n_frames == 5
