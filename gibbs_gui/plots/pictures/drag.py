"""Pointing at a datum, and dragging it to another value."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.picture.scene import Handles
from gibbs_gui.plots.layer import Sketch
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Setup
from gibbs_gui.theme import colours, tint

_REACH = 7  # pixels


class Drag:
    """Nothing changes until the mouse has gone some way along the value's own axis, so a click is harmless.

    A drag keeps the handles that it began with, while each new value builds the model afresh.
    """

    def __init__(self, context: Context) -> None:
        self._session, self._undo = context.session, context.undo
        self._offered: tuple[Handles, Setup] | None = None
        self._held: tuple[Handles, Setup, int] | None = None  # the datum under the mouse
        self._origin: Array | None = None
        self._value: float | None = None  # that it has been dragged to

    @property
    def pressed(self) -> bool:
        return self._origin is not None

    @property
    def cursor(self) -> Qt.CursorShape:
        if not self._held or not self._movable():
            return Qt.CursorShape.ArrowCursor
        return Qt.CursorShape.SizeVerCursor if self._held[0].axis else Qt.CursorShape.SizeHorCursor

    def offer(self, handles: Handles | None, setup: Setup | None) -> None:
        self._offered = (handles, setup) if handles and setup else None
        if not self.pressed or setup is None:
            self.release(keep=True)

    def press(self, point: Array, pixel: Array) -> bool:
        self._held = self._nearest(point, pixel)
        self._origin = point if self._held and self._movable() else None
        return self.pressed

    def move(self, point: Array, pixel: Array) -> bool:
        """Returns whether there is anything new to draw."""
        if self._origin is None or self._held is None:
            pointed, self._held = self._held, self._nearest(point, pixel)
            return pointed != self._held
        handles, _, k = self._held
        gone, unit = (point - self._origin)[handles.axis], pixel[handles.axis]
        if self._value is None and abs(gone) < QApplication.startDragDistance() * unit:
            return False
        if self._value is None:
            self._undo.drag(True)
        before = handles.values[k] if self._value is None else self._value
        self._value = handles.value_at(k, handles.values[k] / handles.sizes[k] + gone, unit)
        if self._value != before:
            self._edit(self._value)
        return True

    def release(self, keep: bool) -> None:
        if self._held and self._value is not None and not keep:
            handles, _, k = self._held
            self._edit(float(handles.values[k]))
        if self._value is not None:
            self._undo.drag(False)
        self._held = self._origin = self._value = None

    def draw(self, sketch: Sketch) -> None:
        if self._held is None:
            return
        (handles, setup, k), c = self._held, colours()
        point, value = handles.points[k].copy(), handles.values[k]
        name = setup.model.graph.cells.label(int(handles.addresses[k]))
        hint = " (drag to change)" if self._movable() else ""
        if self._value is not None:
            sketch.marker(point, 3.5, c.paper, c.faint, 1)
            value, hint = self._value, f" (was {figure(value, 7)})"
            if self._offered and len(self._offered[0].points) == len(handles.points):  # its place in a bar may change
                point = self._offered[0].points[k].copy()
            point[handles.axis] = value / handles.sizes[k]
        sketch.marker(point, 6.5, tint(c.ink, 0.2), c.ink, 1.5)
        x, y = sketch.pixels(point)
        shown = setup.model.categories.values(name).of(value) or figure(value, 7)
        sketch.text(x + 11, y - 11, f"{setup.model.categories.title(name)} = {shown}{hint}", c.ink, backed=True)

    def _edit(self, value: float) -> None:
        """The model that was built from the last value may keep its arrays at other addresses."""
        assert self._held is not None and self._session.setup is not None
        handles, setup, k = self._held
        then = setup.model.graph.cells.array_at(address := int(handles.addresses[k]))
        now = self._session.setup.model.graph.cells.arrays.get(then.name)
        if now and now.shape == then.shape:
            self._session.edit_data({now.base + address - then.base: value})

    def _movable(self) -> bool:
        assert self._held is not None
        handles, setup, k = self._held
        return bool(handles.low[k] < handles.high[k]) and setup.can_edit(int(handles.addresses[k]))

    def _nearest(self, point: Array, pixel: Array) -> tuple[Handles, Setup, int] | None:
        if self._offered is None or not len(self._offered[0].points):
            return None
        distances = np.hypot(*((self._offered[0].points - point) / pixel).T)
        return (*self._offered, int(distances.argmin())) if distances.min() <= _REACH else None
