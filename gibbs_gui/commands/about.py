"""The About box, and the licences of what the self-contained application contains."""

from __future__ import annotations

from importlib import metadata

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QMessageBox, QPlainTextEdit, QVBoxLayout, QWidget

from gibbs_gui.desktop import LICENCES


def show_about(window: QWidget) -> None:
    title = "About Gibbs GUI"
    text = f"Gibbs GUI {metadata.version('gibbs-gui')}\nWatch, derive and run Gibbs samplers."
    if not LICENCES.is_file():
        QMessageBox.about(window, title, text)
        return
    box = QMessageBox(QMessageBox.Icon.NoIcon, title, text, QMessageBox.StandardButton.Ok, window)
    box.setIconPixmap(window.windowIcon().pixmap(64))
    box.setInformativeText("It contains Python, Qt (under the LGPL) and other free software.")
    licences = box.addButton("&Licences", QMessageBox.ButtonRole.HelpRole)
    box.setEscapeButton(QMessageBox.StandardButton.Ok)
    box.exec()
    if box.clickedButton() is licences:
        _show_licences(window)


def _show_licences(window: QWidget) -> None:
    dialog = QDialog(window)
    dialog.setWindowTitle("Licences")
    text = QPlainTextEdit(LICENCES.read_text("utf-8"), readOnly=True)
    text.setAccessibleName("Licences")
    text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    close = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    close.rejected.connect(dialog.reject)
    column = QVBoxLayout(dialog)
    column.addWidget(text)
    column.addWidget(close)
    dialog.resize(800, 560)
    dialog.exec()
