"""Definitions on hover, the manual, and the syntax beside the editor."""

import re
from dataclasses import replace

from PySide6.QtCore import QEvent, QPoint, Qt, QUrl
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QApplication, QToolTip

from gibbs_core.errors import unwatched
from gibbs_core.read.models import Source
from gibbs_core.setup import open_model
from gibbs_gui.state.loading import resume
from gibbs_gui.widgets.labels import Label
from gibbs_gui.widgets.terms import TermLabel, glossary, terms_in
from gibbs_resources import manual


def test_each_term_is_found_once_whole_and_in_any_case():
    text = "😀 Sweeps of a Markov chain; a sweep; sweeper, prior[2], the chain's burn-in."
    found = {text[place.start - 1 : place.stop - 1]: meaning for place, meaning in terms_in(text)}
    assert found == {
        "Sweeps": glossary()["sweep"],
        "Markov chain": glossary()["chain"],
        "burn-in": glossary()["burn-in"],
    }


def test_a_term_is_marked_and_defined_under_the_pointer(qtbot):
    label, plain = TermLabel(), Label(wrap=True)
    plain.setAlignment(label.alignment())
    for each in (label, plain):
        qtbot.addWidget(each)
        each.resize(400, 80)
        each.show()
        each.setText("<b>plain</b>\nBurn-in is dropped")
    assert label.grab().toImage() != plain.grab().toImage()
    line = label.fontMetrics().height()
    on, off = QPoint(10, line * 3 // 2), QPoint(label.fontMetrics().horizontalAdvance("Burn-in is dro"), line * 3 // 2)
    assert [label.meaning_at(point) for point in (off, QPoint(10, line // 2), QPoint(390, 70))] == [""] * 3
    QApplication.sendEvent(label, QHelpEvent(QEvent.Type.ToolTip, on, label.mapToGlobal(on)))
    assert "depend on where it started" in QToolTip.text()
    QToolTip.hideText()


def test_the_manual_opens_at_the_view_and_can_be_searched(app):
    links = {
        link
        for part in manual.contents().values()
        for page in part
        for s in manual.sections(page)
        for link in (page, s.link)
    }
    assert {view.help_page for view in app.window.tabs.by_key.values()} <= links

    app.key(Qt.Key.Key_F1)
    window = app.window.help.manual
    reader = window.reader
    assert window.isVisible() and reader.toPlainText().startswith("A ten-minute tour")
    assert app.inked(reader, "#d55e00").any()  # in its first picture
    app.window.tabs.show_tab("compare")
    app.window.commands["help"].trigger()
    top = reader.cursorForPosition(QPoint(40, 10)).block().text()
    assert (top, window.entries.currentItem().text()) == ("Schemes", "Reading the diagnostics")
    reader.setSource(QUrl("python.md"))  # as a link does
    assert "gibbs.sample(" in reader.toPlainText() and "```" not in reader.toPlainText()
    window.back.click()
    assert reader.source().path() == "diagnostics.md"

    app.type(window.query, "rao-BLACKWELL")
    assert reader.source().toString() == "posterior.md#the-rao-blackwell-estimate"
    assert {mark.cursor.selectedText() for mark in reader.extraSelections()} == {"Rao-Blackwell"}
    app.type(window.query, "(zebra")
    assert window.entries.count() == 1

    editor = app.window.tabs.editor
    app.window.tabs.show_editor()
    editor.syntax.click()
    assert editor.sheet.isVisible() and "param a = 2" in editor.sheet.toPlainText()
    app.open("hierarchy")
    assert "dnorm(mu, tau)" in editor.sheet.toPlainText() and editor.help_page == "from-jags.md"


def test_the_syntax_sheet_is_true():
    density = next(section.text for section in manual.sections("syntax.md") if section.heading == "Density")
    examples = re.findall(r"^\| `(.+?)` \|", density.split("| Family")[0], re.M)
    alone = [text.replace("\\", "") for text in examples if "|" in text]
    for text in alone:
        assert (
            Source(
                "sheet",
                "density",
                f"var x in (0, 1)\nvar p in (0, 1)\n{text}\np | x ~ beta(a = 1, b = 1)".replace(
                    "normal(", "truncated normal("
                ),
            )
            .read()
            .guesses
        )
    examples = [text for text in examples if "|" not in text]
    statements = [text for text in examples if re.match(r"(var|param|data|let|guess) ", text)]
    factors = [text.removeprefix("density = ") for text in examples if text not in statements]
    model = Source("sheet", "density", "\n".join([*statements, "density = " + " * ".join(factors)])).read()
    assert model.names[:4] == ("x", "p", "k", "s[1,1]") and len(model.guesses) == 1


def test_gallery_work_from_python_reopens_with_its_caption():
    work, _ = open_model("hierarchy")
    assert resume(work, unwatched).setup.prepared.exhibit.name == "hierarchy"
    edited = replace(work, source=replace(work.source, text=work.source.text + "# mine"))
    assert resume(edited, unwatched).setup.prepared.exhibit is None
