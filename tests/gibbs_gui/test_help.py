"""Definitions on hover, the manual, and the syntax beside the editor."""

from PySide6.QtCore import QEvent, QPoint
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QApplication, QToolTip

from gibbs_gui.widgets.labels import Label
from gibbs_gui.widgets.terms import TermLabel, glossary, terms_in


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
