"""Words in the colours of their topics, alone and side by side."""

import re

import numpy as np

from gibbs_core.picture import planned
from gibbs_core.picture.documents import PAGE
from gibbs_core.picture.picture import Moment
from gibbs_core.picture.scene import Choice
from gibbs_gui.cli import main
from gibbs_resources.palette import LIGHT
from tests.bugs_support import bugs


def test_words_have_the_colours_of_their_draws(app, tmp_path):
    app.open("topics")
    tab, model = app.window.tabs.current, app.session.setup.model
    assert tab.key == "picture"
    app.player.seek(30 * app.player.updates + 2)
    app.settle()
    app.until(lambda: tab.plot.picture and tab.plot.picture.marks[0].lit == (1,))
    (text,), z = tab.plot.picture.marks, app.snapshot.step.after[model.arrays_recorded["z"]].astype(int)
    assert text.page.words[0][:3] == ("river", "bank", "boat") and text.labels.tolist() == (z - 1).tolist()
    assert np.allclose(text.values[0] * len(first := text.page.words[0]), np.bincount(z[: len(first)] - 1, None, 3))
    words = np.concatenate(text.page.words)
    for topic, top in enumerate(text.tops, 1):
        assert all(count == ((words == word) & (z == topic)).sum() for word, count in top)
        assert app.inked(tab.plot, LIGHT.label(topic - 1)).sum() > 1000
    assert app.inked(tab.plot, LIGHT.conditional).sum() > 100
    assert "this “bank”" in app.window.workspace.step.numbers.text()

    app.window.tabs.show_tab("compare")
    compare = app.window.tabs.current
    app.until(lambda: compare.pictures.sides)
    left, right = ([marks[0].labels.tolist() for marks in side.marks] for side in compare.pictures.sides)
    assert left[0] == right[0] and left[1] != right[1]
    assert right[30][2:] == (z[2:] - 1).tolist()
    for half in np.array_split(app.inked(compare.pictures, LIGHT.label(0)), 2, axis=1):
        assert half.sum() > 300
    assert all(app.inked(compare.pictures, LIGHT.chain(side)).sum() > 50 for side in (0, 1))
    assert "log p(word, z)" in compare.note.text()
    compare.data_box.click()
    app.until(lambda: compare.plots.entries)
    assert compare.plots.isVisible() and compare.capture(model)["data"] is False

    (tmp_path / "own.csv").write_text("doc,word\nTue,rain\nMon,cat\nTue,snow\nMon,<b>dog\n")
    app.drop(tmp_path / "own.csv")
    app.until(lambda: [file.name for file in app.window.tabs.editor.data.attached.data] == ["own.csv"])
    app.window.opener.apply()
    app.settle()
    app.window.tabs.show_tab("picture")
    app.until(lambda: tab.plot.picture and tab.plot.picture.marks[0].page.names == ("Mon", "Tue"))
    assert tab.plot.picture.marks[0].page.words == (("cat", "<b>dog"), ("rain", "snow"))


def test_very_many_labels_are_shown_though_not_recorded(app, monkeypatch):
    monkeypatch.setattr("gibbs_core.model.recorded.MOST_LABELS", 50)
    app.open("topics")
    assert set(app.session.setup.settings.monitor) == {"theta", "phi"}
    app.player.seek(30 * app.player.updates)
    app.settle()
    plot = app.window.tabs.current.plot
    app.until(lambda: plot.picture and plot.picture.marks)
    assert sum(plot.picture.marks[0].sizes) == len(app.session.setup.model.graph.cells.arrays["z"].addresses)


def test_a_long_corpus_shows_one_page_with_the_word_being_drawn():
    doc, word = np.arange(5000) // 100 + 1, np.arange(5000) % 37 + 1
    target = bugs(
        "for (d in 1:50) { t[d, 1:2] ~ ddirch(c(1, 1)) }; for (k in 1:2) { p[k, 1:37] ~ ddirch(rep(1, 37)) }; "
        "for (i in 1:5000) { z[i] ~ dcat(t[doc[i], ]); word[i] ~ dcat(p[z[i], ]) }",
        doc=doc,
        word=word,
    )
    picture, state = planned(target, Choice())[2], target.start({}, 0, 0)
    z = target.model.graph.cells.arrays["z"].addresses
    for i in (5, 70, 4321):
        (text,) = picture.marks(Moment(np.column_stack([state, state]), z[[i]], np.zeros(0), np.zeros(0), None))
        shown = [(name, each) for name, own in zip(text.page.names, text.page.words, strict=True) for each in own]
        assert len(shown) <= PAGE and sum(text.sizes) == 5000
        assert shown[text.lit[0]] == (str(doc[i]), str(word[i])) and text.labels[text.lit[0]] == state[z[i]] - 1


def test_the_report_has_each_topic_s_words(tmp_path):
    assert main(["sample", "topics", "--draws", "20", "--burn-in", "50", "--out", str(tmp_path / "r.html")]) == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    assert (
        "commonest words" in page and ">topic 3<" in page and re.search(r">(river|fish|boat|water|lake)</text>", page)
    )
