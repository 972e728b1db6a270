"""A ring round the control that a step asks for."""

from __future__ import annotations

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QMainWindow, QWidget

from gibbs_core.course.goals import CONDITIONS
from gibbs_gui.commands.actions import Actions
from gibbs_gui.commands.toolbar import Toolbar
from gibbs_gui.course.guide import Guide
from gibbs_gui.course.sitting import Sitting
from gibbs_gui.layout.workspace import Workspace
from gibbs_gui.tabs.derivation import DerivationTab
from gibbs_gui.tabs.graph import GraphTab
from gibbs_gui.tabs.posterior import PosteriorTab
from gibbs_gui.theme import colours

_COMMANDS = {"play": "start"} | {name: name for name in ("back", "step", "sweep", "end", "reset")}
_OUTSIDE = 3


class Pointer(QWidget):
    """It is that of the first condition still to be met. A step may name its own, in place of the last one's."""

    def __init__(self, window: QMainWindow, guide: Guide, workspace: Workspace, actions: Actions) -> None:
        super().__init__(window)
        self.guide, self.workspace, self.commands = guide, workspace, actions
        self.control: QWidget | None = None
        self.wanted = False
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()
        guide.glanced.connect(self.follow)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colours().good), 2))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 6, 6)

    def follow(self) -> None:
        sitting, left = self.guide.sitting if self.wanted else None, self.workspace.left
        control, part = self._aim(sitting) if sitting and not (sitting.asking or self.guide.astray) else (None, None)
        if control and control is not self.control and left.isAncestorOf(control):
            left.ensureWidgetVisible(control)
        self.control = control if control and control.isVisible() else None
        if self.control and not (area := part or self.control.visibleRegion().boundingRect()).isEmpty():
            area = QRect(self.control.mapTo(self.window(), area.topLeft()), area.size())
            self.setGeometry(area.adjusted(-_OUTSIDE, -_OUTSIDE, _OUTSIDE, _OUTSIDE))
            if self.isHidden():
                self.show()
                self.raise_()
        else:
            self.hide()

    def _aim(self, sitting: Sitting) -> tuple[QWidget | None, QRect | None]:
        """A widget, and the part of it, if not all."""
        step, unmet, tabs = sitting.step, self.guide.unmet, self.workspace.tabs
        if step.goal and (sitting.outcome.done or not unmet):
            return None, None
        early = unmet and (not step.point or unmet[0] != max(step.goal.wanted, key=list(CONDITIONS).index))
        name = CONDITIONS[unmet[0]].control if early else step.point
        if name != "tab":
            return self._control(name, sitting), None
        view = tabs.by_key.get(step.goal.wanted.get("tab", ""), tabs.current)
        index, group = next((k, group) for k, group in enumerate(tabs.groups) if view in group.views)
        if index != tabs.currentIndex() or view not in group.offered:
            return tabs.tabBar(), tabs.tabBar().tabRect(index).adjusted(2, 2, -2, -2)
        return group.switch, group.switch.tabRect(group.offered.index(view))

    def _control(self, name: str, sitting: Sitting) -> QWidget | None:
        space, view, editor = self.workspace, self.workspace.tabs.current, self.workspace.tabs.editor
        if name == "verdict" and "verdict" in self.guide.unmet and not view.player.at_end:
            name = "end"
        if name in _COMMANDS:
            toolbar = self.window().findChild(Toolbar)
            return toolbar and toolbar.widgetForAction(self.commands[_COMMANDS[name]])
        match name, view:
            case "parameters", _:
                wanted = list(sitting.step.goal.wanted.get("parameters", ()))
                return space.parameters.boxes.get(wanted[0], space.parameters) if len(wanted) == 1 else space.parameters
            case "editor", _:
                setup = view.session.setup
                edited = "text" in self.guide.unmet and setup and editor.draft != setup.prepared.source
                return editor.apply_button if edited else editor.editor
            case "verdict", _:
                return space.verdict.remedy if space.verdict.remedy.isVisible() else space.verdict
            case "derivation", DerivationTab():
                return view.next_line
            case "node", DerivationTab():
                return view.variable
            case "node", GraphTab():
                return view.node
            case "node", PosteriorTab():
                return view.quantity
        others = {"start": space.start, "scheme": space.settings.scheme, "estimate": space.estimates.entry}
        return {**space.settings.boxes, **others}.get(name)
