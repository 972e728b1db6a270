"""Fields for numbers of any size."""

from __future__ import annotations

import bisect
import math
import re

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QValidator, QWheelEvent
from PySide6.QtWidgets import QDoubleSpinBox, QSlider

from gibbs_gui.widgets.labels import described

_TICKS = 200
_DECADE = (1, 1.1, 1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.5, 2.8, 3, 3.5, 4, 4.5, 5, 5.5, 6, 7, 8, 9)


class NumberBox(QDoubleSpinBox):
    """Takes 0.5, 0,5 and 1e-6. It does not clamp: a value out of range gets the engine's own message."""

    edited = Signal(float)

    def __init__(self, name: str, tip: str = "", integer: bool = False) -> None:
        super().__init__()
        self.integer = integer
        self.setKeyboardTracking(False)
        self.setDecimals(0 if integer else 300)
        self.setRange(-1e300, 1e300)
        self.setSpecialValueText("undefined")  # shown at the minimum, which stands for NaN
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCorrectionMode(QDoubleSpinBox.CorrectionMode.CorrectToPreviousValue)
        described(self, name, tip)
        self.valueChanged.connect(self.edited)

    def show_value(self, value: float) -> None:
        value = self.minimum() if math.isnan(value) else value
        if value != self.value():
            self.blockSignals(True)
            self.setValue(value)
            self.blockSignals(False)

    def textFromValue(self, value: float) -> str:
        return f"{value:,.0f}" if self.integer and abs(value) < 1e16 else f"{value:.12g}"

    def valueFromText(self, text: str) -> float:
        return self._read(text) or 0.0

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        whole = self._read(text) is not None
        partial = re.fullmatch(r"[-+−\d.,eE\s]*", text)
        state = (
            QValidator.State.Acceptable
            if whole
            else QValidator.State.Intermediate
            if partial
            else QValidator.State.Invalid
        )
        return state, text, position

    def fixup(self, text: str) -> str:
        return text

    def stepBy(self, steps: int) -> None:
        self.setValue(float(f"{self.value() + steps * self.singleStep():.12g}"))

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance("0" * 7) + 26, self.fontMetrics().height() + 9)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def event(self, event: QEvent) -> bool:
        """No number begins with a space, so until one is being typed that key goes on driving the run."""
        space = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space
        if space and event.type() == QEvent.Type.ShortcutOverride and not self.lineEdit().isModified():
            event.ignore()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.lineEdit().setModified(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling the panel must not change a value on the way."""
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()

    def _read(self, text: str) -> float | None:
        text = re.sub(r"\s", "", text).replace("−", "-")
        grouped = re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text)
        if grouped and not self.integer and text.count(",") == 1 and "." not in text:
            return None  # 1,250 could be either
        try:
            value = float(text.replace(",", "" if self.integer or grouped else "."))
        except ValueError:
            return None
        return value if abs(value) <= 1e300 and (value == round(value) or not self.integer) else None


class ValueSlider(QSlider):
    """Spans a parameter's range, or where that has no end, a useful stretch around its value.

    A `wide` one has a log scale if it must be positive, and finds more room when it is left at an end.
    """

    slid = Signal(float)

    def __init__(self, name: str, wide: bool = False) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._wide = wide
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        described(self, f"{name} slider", f"Drag to change {name}. The same random numbers are replayed.")
        self._stops: list[float] = []
        self._range: object = None
        self.valueChanged.connect(self._slide)

    @property
    def step(self) -> float:
        """The gap between stops at the current value."""
        at = min(self.value(), len(self._stops) - 2)
        return self._stops[at + 1] - self._stops[at] if at >= 0 else 1.0

    def show_value(self, value: float, low: float, high: float, closed: tuple[bool, bool], integer: bool) -> None:
        self.blockSignals(True)
        if not self.isSliderDown():
            outside = self._range != (low, high) or not self._stops[0] <= value <= self._stops[-1]
            if outside or (self._wide and value in (self._stops[0], self._stops[-1])):
                scale = self._wide and (low, high) == (0, math.inf) and value > 0 and not integer
                self._stops = log_stops(value) if scale else stops(value, low, high, closed, integer)
                self._range = low, high
                self.setRange(0, len(self._stops) - 1)
            above = bisect.bisect_left(self._stops, value)
            self.setValue(min(max(above - 1, 0), above, key=lambda i: abs(self._stops[i] - value)))
        self.blockSignals(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def _slide(self, position: int) -> None:
        self.slid.emit(self._stops[position])


def log_stops(value: float) -> list[float]:
    """Round values that reach past both this one and 1, by a factor of 100."""
    first, last = math.floor(math.log10(min(value, 1))) - 2, math.ceil(math.log10(max(value, 1))) + 2
    rounds = (float(f"{leading}e{power}") for power in range(first, last) for leading in _DECADE)
    return sorted({x for x in (*rounds, float(f"1e{last}"), value) if 0 < x < math.inf})


def stops(value: float, low: float, high: float, closed: tuple[bool, bool], integer: bool) -> list[float]:
    """Round values for a slider, all of them allowed."""
    reach = (
        4 * abs(value)
        if value and (integer or low >= 0 or high <= 0)
        else max(2 * abs(value), 5 * (not 0 < abs(value) < 0.1))
    )
    if high - low <= max(8 * reach, 20):
        first, last = low, high
    elif low == 0 and value > 0 and not integer:
        first, last = 0.0, min(high, reach)
    else:
        first, last = max(low, value - reach), min(high, value + reach)
    step = 10.0 ** math.floor(math.log10((last - first or 1) / _TICKS * 1.001))
    step = max(step, 1) if integer else step
    grid = (float(f"{k * step:.12g}") for k in range(math.ceil(first / step), math.floor(last / step) + 1))
    allowed = {x for x in grid if low < x < high or (x == low and closed[0]) or (x == high and closed[1])}
    return sorted(allowed | {value})
