"""Choosing a model from the gallery's tiles."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from gibbs_core.read.gallery import gallery, searched
from gibbs_resources.palette import DARK, LIGHT

Key = Qt.Key


@pytest.mark.parametrize("name", gallery())
def test_each_model_has_a_line_and_a_picture_in_both_themes(name):
    """scripts/gallery_pictures.py draws them."""
    assert 0 < len(gallery()[name].about) <= 70
    for theme in (LIGHT, DARK):
        with Image.open(path := gallery()[name].picture(theme is DARK)) as picture:
            seen = Image.alpha_composite(Image.new("RGBA", picture.size, theme.paper), picture.convert("RGBA"))
        shades = np.array(seen.convert("L"), float)
        assert (np.abs(shades - np.median(shades)) > 25).mean() > 0.02 and path.stat().st_size < 12_000


def test_search_looks_everywhere_and_puts_titles_first():
    def names(text):
        return [exhibit.name for exhibit in searched(text)]

    assert names("") == list(gallery()) and names("no such thing at all") == []
    assert names("REGRESSION logistic") == ["logistic-regression"]
    assert names("midge-wings") == ["midge-wings"] and names("lda") == ["topics"]
    assert {"banana", "funnel"} <= set(names("hard shapes"))
    assert names("ridge")[0] == "narrow-ridge" and "linear-regression" in names("ridge")


def test_the_gallery_works_by_keyboard(app, monkeypatch):
    picker, setup = app.window.workspace.picker, app.session.setup
    assert picker.gallery is None
    picker.name.click()
    dialog, press = picker.gallery, lambda key: app.qtbot.keyClick(picker.gallery.search, key)
    assert dialog.focusWidget() is dialog.search and dialog.current is dialog.tiles["bivariate-normal"]
    assert app.inked(dialog.tiles["banana"], LIGHT.draws).sum() > 200
    for key, (row, column) in ((Key.Key_Right, (0, 1)), (Key.Key_Down, (1, 1)), (Key.Key_Left, (1, 0))):
        press(key)
        assert dialog.current is dialog.rows[row][column] and dialog.current.isChecked()
    app.qtbot.keyClicks(dialog.search, "zzz")
    press(Key.Key_Return)
    assert dialog.nothing.isVisible() and dialog.isVisible()
    press(Key.Key_Escape)
    assert not dialog.isVisible() and app.session.setup is setup and not app.player.playing

    picker.name.click()
    app.qtbot.keyClicks(dialog.search, "gamma AND gauss")
    assert dialog.tiles["gamma-gaussian"].isVisible() and not dialog.tiles["banana"].isVisible()
    press(Key.Key_Return)
    app.settle()
    assert not dialog.isVisible() and picker.name.text() == "Gamma and Gaussian"

    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(gallery()["vaccines"].path), ""))
    picker.name.click()
    dialog.open_button.click()
    app.settle()
    assert not dialog.isVisible() and picker.name.text() == "vaccines.csv"
    picker.name.click()
    dialog.new_menu.actions()[0].trigger()
    app.settle()
    assert not dialog.isVisible() and picker.name.text() == "untitled.density"
