"""The File menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QMenu

from gibbs_gui.commands.actions import Actions
from gibbs_gui.export.exports import Exports
from gibbs_gui.files.attach import Attacher
from gibbs_gui.files.opening import Opener
from gibbs_gui.files.saving import Saver


def fill_file_menu(
    menu: QMenu, actions: Actions, opener: Opener, attacher: Attacher, saver: Saver, exports: Exports, recent: QMenu
) -> None:
    add = partial(actions.add, menu)
    new = partial(actions.add, menu.addMenu("&New"))
    new("new density", "&Density", opener.new_density, "Ctrl+N", "Type a joint density of your own")
    new("new conditionals", "&Conditionals", opener.new_conditionals, "", "Type conditionals, with no joint")
    new("new table", "&Table", opener.new_table, "", "Type or paste a joint table of your own")
    new("new network", "&Network", opener.new_network, "", "Write a Bayesian network of your own")
    new("new bugs", "&BUGS model", opener.new_bugs, "", "Write a graphical model of your own")
    add("open", "&Open…", opener.ask_open, "Ctrl+O", "Open a model, or saved work")
    menu.addMenu(recent)
    add("data", "Add &data…", attacher.ask_data, "", "Add data files to a BUGS model")
    add("inits", "Add inits &files…", attacher.ask_inits, "", "Add starting values to a BUGS model")
    menu.addSeparator()
    add("save", "&Save work", saver.save, "Ctrl+S", "Save the model, data, notes, view and draws")
    add("save as", "Save work &as…", saver.save_as, "Ctrl+Shift+S", "Save the work under a new name")
    add("save model", "Save model te&xt…", saver.save_text_as, "", "Save the model alone, as plain text")
    menu.addSeparator()
    add("export", "&Export draws…", exports.ask_draws, "Ctrl+E", "Export the draws so far")
    add("keep burn-in", "Include &burn-in in exports", exports.set_keep_burn_in, checkable=True)
    add("report", "Sa&ve a report…", exports.ask_report, "", "Save the whole analysis as one web page")
    summary = menu.addMenu("Su&mmary table")
    actions.add(summary, "summary", "Save as &CSV…", exports.ask_summary, "", "Save the summary with every digit")
    actions.add(summary, "markdown", "Copy as &Markdown", exports.copy_markdown)
    actions.add(summary, "latex", "Copy as &LaTeX", exports.copy_latex)
    menu.addMenu(exports.plot_menu)
    exports.offer_image(
        add(
            "image",
            "Save the mean as an ima&ge…",
            exports.ask_image,
            "",
            "Save a lattice's running mean, pixel by pixel",
        )
    )
    add("animation", "Save an&imation…", exports.ask_animation, "", "Save the first sweeps, step by step")
    menu.addSeparator()
    add("quit", "&Quit", actions.window.close, "Ctrl+Q", "Quit")
