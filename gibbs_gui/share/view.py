"""What the window was showing, as JSON, and the way back to it."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gibbs_core.errors import InputError
from gibbs_core.model.model import Model
from gibbs_gui.panels.variables import MOST_TRACES
from gibbs_gui.plots.canvas import Range
from gibbs_gui.plots.joint import Zoom
from gibbs_gui.state.player import FLAT_OUT
from gibbs_gui.tabs.plot import LATEST_SWEEPS

if TYPE_CHECKING:
    from gibbs_gui.window import MainWindow

DAMAGE = (AttributeError, InputError, LookupError, OverflowError, TypeError, ValueError)


class WindowView:
    """A saved view comes from outside, so each piece is checked, and a damaged one is passed over."""

    def __init__(self, window: MainWindow) -> None:
        self.window, self.player, self.session = window, window.player, window.session

    def capture(self, model: Model) -> dict[str, Any]:
        w, player = self.window, self.player
        zoom = w.plot_tab.joint.zoom(model, self.session.pair)
        return {
            "pair": [model.names[i] for i in self.session.pair],
            "traces": [model.names[i] for i in self.session.traces],
            "zoom": zoom and {"fit": zoom.fit, "ranges": zoom.ranges},
            "span": player.trace_span and [float(end) for end in player.trace_span],
            "latest": w.plot_tab.latest.isChecked(),
            "playhead": player.reached,
            "speed": "flat out" if player.chosen_speed == FLAT_OUT else player.chosen_speed,
            "estimates": list(w.analyst.estimates),
            "diagnosed": w.analyst.chosen,
            "intervals": [w.intervals_tab.array.currentText(), w.intervals_tab.by_median.isChecked()],
            "compared": list(w.compare_tab.options()),
            "compared sweeps": w.compare_tab.slider.value(),
            "crowd": [w.crowd_tab.length.currentData(), w.crowd_tab.sweep(model)],
            "node": w.graph_tab.lit(model),
            "tab": w.tabs.tabText(w.tabs.currentIndex()),
        }

    def restore(self, view: dict[str, Any], model: Model) -> None:
        self.window.analyst.clear_estimates()
        for key, restore in (
            ("pair", self._pair),
            ("traces", self._traces),
            ("zoom", self._zoom),
            ("latest", self._latest),
            ("span", self._span),
            ("speed", self._speed),
            ("playhead", self._playhead),
            ("estimates", self._estimates),
            ("diagnosed", self._diagnosed),
            ("intervals", self._intervals),
            ("compared", self._compared),
            ("compared sweeps", self._compared_sweeps),
            ("crowd", self._crowd),
            ("node", self._node),
            ("tab", self._tab),
        ):
            with suppress(*DAMAGE):
                restore(view[key], model)

    def _pair(self, names: Any, model: Model) -> None:
        x, y = map(model.index, names)
        if x != y:
            self.session.plot((x, y), self.session.traces)

    def _traces(self, names: Any, model: Model) -> None:
        self.session.plot(self.session.pair, tuple(dict.fromkeys(map(model.index, names[:MOST_TRACES]))))

    def _zoom(self, zoom: Any, model: Model) -> None:
        x, y = map(_range, zoom["ranges"])
        if zoom["fit"] in ("all", "target", None):
            self.window.plot_tab.joint.return_to(model, self.session.pair, Zoom(zoom["fit"], (x, y)))

    def _latest(self, latest: Any, _: Model) -> None:
        self.window.plot_tab.latest.setChecked(latest is True)
        self.player.show_traces(None, LATEST_SWEEPS * (latest is True))

    def _span(self, span: Any, _: Model) -> None:
        low, high = _range(span)
        if max(-low, high) < 1e16:
            self.player.show_traces((low, high), self.player.latest)

    def _speed(self, speed: Any, _: Model) -> None:
        if speed is None or speed == "flat out":
            self.player.set_speed(speed and FLAT_OUT)
        elif float(speed) >= 1:
            self.player.set_speed(float(speed))

    def _playhead(self, steps: Any, _: Model) -> None:
        self.player.seek(int(steps))

    def _estimates(self, texts: Any, _: Model) -> None:
        for text in texts[:100] if isinstance(texts, list) else ():
            with suppress(*DAMAGE):
                self.window.analyst.add_estimate(text.strip())

    def _diagnosed(self, name: Any, _: Model) -> None:
        self.window.analyst.choose(str(name))

    def _intervals(self, chosen: Any, _: Model) -> None:
        self.window.intervals_tab.array.setCurrentText(str(chosen[0]))
        self.window.intervals_tab.by_median.setChecked(chosen[1] is True)

    def _compared(self, schemes: Any, _: Model) -> None:
        assert self.session.setup is not None
        for choice, scheme in zip(self.window.compare_tab.choices, map(str, schemes), strict=True):
            if choice.findData(scheme) >= 0 and scheme not in self.session.setup.prepared.obstacles:
                choice.setCurrentIndex(choice.findData(scheme))

    def _compared_sweeps(self, sweeps: Any, _: Model) -> None:
        slider = self.window.compare_tab.slider
        slider.setValue(min(max(int(sweeps), 0), slider.maximum()))

    def _crowd(self, crowd: Any, model: Model) -> None:
        (length, sweep), tab = map(int, crowd), self.window.crowd_tab
        tab.length.setCurrentText(f"{length} sweeps")
        tab.return_to(model, sweep)

    def _node(self, name: Any, model: Model) -> None:
        if isinstance(name, str):
            self.window.graph_tab.return_to(model, name)

    def _tab(self, title: Any, _: Model) -> None:
        self.window.show_tab(str(title))


def _range(ends: Any) -> Range:
    low, high = map(float, ends)
    if not (low < high and math.isfinite(high - low)):
        raise ValueError("not a range")
    return low, high
