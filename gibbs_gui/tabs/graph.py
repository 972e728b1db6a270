"""The model's graph. It follows the step on screen, until the user picks a node."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtGui import QShowEvent

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError, Progress
from gibbs_core.model.model import Model
from gibbs_core.summarise.blanket import Blanket, blanket_of, unknowns_of
from gibbs_core.summarise.diagram import Diagram, diagram_of
from gibbs_core.target.alone.target import TypedTarget
from gibbs_core.target.target import Target
from gibbs_gui.plots.graph import GraphPlot
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Frame, Setup
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.choice import NameChoice
from gibbs_gui.widgets.formula import Formula
from gibbs_gui.widgets.labels import Label, column, holding, row

_MOST_FACTORS = 12
_HINT = "Step, or click a node, to light up its Markov blanket."


@dataclass(frozen=True)
class Drawing:
    diagram: Diagram
    names: tuple[str, ...]
    addresses: Array


class GraphTab(Tab):
    key, title, help_page = "graph", "Graph", "tour.md#6-a-graphical-model"
    shows_steps = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.plot = GraphPlot()
        self.node = NameChoice("Node to light up", "Whose Markov blanket to show")
        self.node.setMinimumContentsLength(10)
        self.node.setPlaceholderText("Choose a node")
        self.count = Label(_HINT, "faint", wrap=True)
        self.product = Formula(1.1)
        self.drawer, self.lighter = Task(self), Task(self)
        self._target: Target | None = None
        self._drawing: Drawing | None = None
        self._moment: object = None
        self._wanted: Array | None = None
        self._awaited: tuple[Model, str] | None = None
        heading = row(self.node, self.count)
        heading.setStretch(1, 1)
        self._foot = holding(column(heading, self.product, None, margin=10))
        layout = column(self.plot, self._foot, spacing=0)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.drawer.done.connect(self._show_drawing)
        self.drawer.failed.connect(self._refuse)
        self.lighter.done.connect(self._lit)
        self.plot.chosen.connect(self._choose_array)
        self.node.chosen.connect(self._choose_name)
        self.player.framed.connect(self._show_frame)
        self.session.homework.changed.connect(self._follow_homework)

    def suits(self, setup: Setup) -> bool:
        """Conditionals alone have no factors of their own."""
        return not isinstance(setup.prepared.target, TypedTarget)

    def take_focus(self) -> None:
        self.plot.setFocus()

    def capture(self, model: Model) -> dict[str, Any]:
        return {"node": self._lit_name(model)}

    def restore(self, name: str, value: Any, model: Model) -> None:
        """The node is lit once this model has been drawn."""
        if name == "node" and isinstance(value, str):
            self._awaited = model, value

    def _lit_name(self, model: Model) -> str | None:
        """The name of the node that is lit, if it is one alone."""
        if self._awaited and self._awaited[0] is model:
            return self._awaited[1]
        if self._drawing and self._target and self._target.model is model and self._wanted is not None:
            found = np.flatnonzero(np.isin(self._drawing.addresses, self._wanted))
            return self._drawing.names[found[0]] if len(found) == 1 else None
        return None

    def showEvent(self, event: QShowEvent) -> None:
        if self.player.frame:
            self._show_frame(self.player.frame)

    def _show_frame(self, frame: Frame) -> None:
        if not self.isVisible():
            return
        self._foot.setMinimumHeight(7 * self.count.fontMetrics().height())  # so that the graph holds still
        if (target := frame.setup.prepared.target) is not self._target:
            self._target, self._drawing = target, None
            self._light(None)
            self.drawer.start(partial(_draw, target))
        step, view = frame.snapshot.step, frame.snapshot.view
        moment = self._target, step and view.steps + view.in_flight
        if self._drawing and moment != self._moment:
            self._moment = moment
            self._light(step.moved if step else None)
        if self._drawing and self._awaited and self._awaited[0] is frame.setup.model and self.player.settled:
            name, self._awaited = self._awaited[1], None
            if name in self._drawing.names:
                self._choose_name(self._drawing.names.index(name))

    def _show_drawing(self, drawing: Drawing) -> None:
        self._drawing, self._moment = drawing, None
        self.node.set_names(drawing.names)
        if self.player.frame:
            self._show_frame(self.player.frame)
        self._show_blanket(None)

    def _refuse(self, error: InputError) -> None:
        self.count.say(error.cause, "faint")

    def _choose_array(self, number: int) -> None:
        """Its first element, and the next at each further click."""
        assert self._drawing is not None
        node = self._drawing.diagram.nodes[number]
        if node.addresses.size:
            last = -1 if self._wanted is None else self._wanted[0]
            later = node.addresses[node.addresses > last] if last in node.addresses else node.addresses
            self._light((later if later.size else node.addresses)[:1])
        else:
            self._light(None)
            self.count.say(f"{node.name} is {node.kind}, so it is never drawn.", "faint")

    def _choose_name(self, index: int) -> None:
        if self._drawing:
            self._light(self._drawing.addresses[index : index + 1])

    def _light(self, addresses: Array | None) -> None:
        self._wanted = addresses
        if addresses is None or self._target is None:
            self.lighter.cancel()
            self._show_blanket(None)
        else:
            self.lighter.start(partial(_blanket, self._target, addresses))

    def _lit(self, blanket: Blanket) -> None:
        self._show_blanket(blanket)

    def _show_blanket(self, blanket: Blanket | None) -> None:
        self.plot.show_diagram(self._drawing.diagram if self._drawing else None, blanket)
        self.node.setEnabled(self._drawing is not None)
        self.node.show_name(blanket.title if blanket else "")
        if blanket is None:
            self.count.say(_HINT, "faint")
            self.product.show_pieces(())
            return
        self.count.say(f"The conditional of {blanket.title} uses {blanket.count}.", "heading")
        more = [r"\cdots"] if blanket.product[_MOST_FACTORS:] else []
        hidden = self.session.homework.hides(*blanket.centre)
        self.product.show_pieces(() if hidden else [*blanket.product[:_MOST_FACTORS], *more])

    def _follow_homework(self) -> None:
        self.product.show_pieces(())
        self._light(self._wanted)


def _draw(target: Target, _: Progress) -> Drawing:
    return Drawing(diagram_of(target), *unknowns_of(target))


def _blanket(target: Target, addresses: Array, _: Progress) -> Blanket:
    return blanket_of(target, addresses)
