"""A lattice as images: any data of its shape, this draw, and the running mean. A step magnifies its site's blanket."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.cells import CONSTANT, DERIVED, Named
from gibbs_core.model.graph import Graph, run_schedule
from gibbs_core.model.lattices import shade_range
from gibbs_core.picture.picture import Moment, Picture, Summary
from gibbs_core.picture.scene import NOTHING, Magnifier, Mark, Role, Scale, span
from gibbs_core.picture.structure import Structure
from gibbs_core.run.means import RunningMean
from gibbs_core.run.run import Run
from gibbs_core.summarise.moves import state_after
from gibbs_core.summarise.snapshot import Snapshot

_ROOM = 1.55  # the usual width of the plot, over its height
_GAP, _CAPTION = 0.035, 0.085  # against the size of a panel
_LEAST_REACH, _MOST_REACH = 2, 4  # sites on each side of the one that is magnified


class Lattice(Picture):
    """Row 1 is at the top. Of three dimensions it shows one layer: the middle one, or that of the step."""

    title, square = "Lattice", True

    @staticmethod
    def options(structure: Structure) -> list[str]:
        array = structure.observed.array
        return [""] if array in structure.graph.lattices and len(array.shape) in (2, 3) else []

    def __init__(self, structure: Structure, against: str) -> None:
        super().__init__(structure, against)
        graph, self.array = structure.graph, self.observed.array
        self.sites = slice(self.array.base, self.array.base + self.observed.size)
        self._shape, twin = self.array.shape[-2:], _data_beside(graph, self.array)
        self._boxes = _layout(self._shape[0], self._shape[1], with_data=twin is not None)
        self._data: tuple[str, Array] | None = None
        if twin:
            state = structure.known.copy()
            run_schedule(graph.schedule(np.flatnonzero(graph.needed_for(twin.addresses))), state)
            self._data = f"{twin.name}, the data", state[twin.addresses]
        if self._data and len(self.array.shape) == 2:
            self.ground = self._panel("data", *self._data, span(self._data[1]), 0)
        corners = np.vstack(list(self._boxes.values()))
        (left, foot), (right, top) = corners.min(axis=0), corners.max(axis=0)
        self.x, self.y = Scale("", left, right), Scale("", foot, top + 0.06 * (top - foot))
        self.notes.append(f"{' × '.join(f'{n:,}' for n in self.array.shape)} sites. The higher a value, the paler.")

    def marks(self, moment: Moment) -> list[Mark]:
        array, summary, moved = self.array, moment.summary, moment.moved
        now = None if moment.states is None else moment.states[self.sites, -1]
        stepped = moved is not None and len(moved) == 1 and self.sites.start <= moved[0] < self.sites.stop
        site = np.array(np.unravel_index(moved[0] - array.base, array.shape)) if stepped and moved is not None else None
        layer = 0 if len(array.shape) == 2 else array.shape[0] // 2 if site is None else int(site[0])
        name = array.name if len(array.shape) == 2 else f"{array.name}[{layer + 1}, , ]"
        ends = shade_range(self.structure.graph.ranges, array, np.zeros(0) if now is None else now)
        marks = self._panel("current", f"{name}, this draw", now, ends, layer)
        if now is None:
            marks.append(self._caption("current", f"{name}, this draw: not stored"))
        if summary and moment.kept.any():
            marks += self._panel("kept", f"{name}, the mean of {summary.count:,}", summary.average, ends, layer)
        elif self._data and not summary and now is not None:
            start = self._panel(
                "kept", f"{name} is to be restored from this", self._data[1], span(self._data[1]), layer
            )
            marks += [replace(mark, colour="data") for mark in start]
        else:
            mean = self._panel("kept", f"{name}, the mean in burn-in", summary.average if summary else now, ends, layer)
            marks += [replace(mark, colour="burn_in") for mark in mean]
        if self._data and not self.ground:
            marks += self._panel("data", *self._data, span(self._data[1]), layer)
        if site is not None and now is not None:
            marks.append(self._magnified(site, now.reshape(-1, *self._shape)[layer], ends))
        return marks

    def scales(self, marks: list[Mark]) -> tuple[Scale, Scale]:
        return self.x, self.y

    def _panel(self, role: Role, words: str, values: Array | None, ends: tuple[float, float], layer: int) -> list[Mark]:
        if values is None:
            return []
        box, shades = self._boxes[role], _shades(values.reshape(-1, *self._shape)[layer], ends)
        return [Mark(role, "", "pixels", role, box, values=shades), self._caption(role, words)]

    def _caption(self, role: Role, words: str) -> Mark:
        box = self._boxes[role]
        return Mark(role, words, "caption", role, np.array([[box[0, 0], box[1, 1]]]))

    def _neighbours(self, site: Array) -> Array:
        """The row and the column of each other site of its layer that shares a factor with this one."""
        array, found = self.array, [np.zeros(0, np.int64)]
        address = array.base + np.ravel_multi_index(tuple(site), array.shape)
        for slots in (list(plate.columns.slots.values()) for plate in self.structure.graph.random):
            rows = np.flatnonzero(np.any([at == address for at in slots], axis=0))
            found += [at[rows] for at in slots]
        blanket = np.unique(np.concatenate(found))
        blanket = blanket[(blanket >= self.sites.start) & (blanket < self.sites.stop) & (blanket != address)]
        indices = np.transpose(np.unravel_index(blanket - array.base, array.shape))
        return np.asarray(indices[(indices[:, :-2] == site[:-2]).all(axis=1), -2:])

    def _magnified(self, site: Array, now: Array, ends: tuple[float, float]) -> Mark:
        at, sides, neighbours = site[-2:], np.array(self._shape), self._neighbours(site)
        offsets = (neighbours - at + sides // 2) % sides - sides // 2  # on a torus, the far edge is next door
        reach = int(np.clip(np.abs(offsets).max(initial=0) + 1, _LEAST_REACH, _MOST_REACH))
        around = at[:, None] + np.arange(-reach, reach + 1)
        lit = np.zeros((2 * reach + 1,) * 2, bool)
        lit[tuple((offsets[np.abs(offsets).max(axis=1, initial=0) <= reach] + reach).T)] = True
        inside = np.outer(*((around >= 0) & (around < sides[:, None])))
        values = np.where(inside | lit, now[np.ix_(*around % sides[:, None])], np.nan)
        (left, foot), (right, top) = self._boxes["current"]
        unit = np.array([(right - left) / sides[1], (foot - top) / sides[0]])
        points = np.array([left, top]) + (np.vstack([at, neighbours])[:, ::-1] + 0.5) * unit
        title = f"{self.array.name}[{','.join(map(str, site + 1))}]"
        detail = Magnifier(title, values, _shades(values, ends), lit, float(unit[0]), self._boxes["kept"])
        return Mark("lit", "", "magnifier", "current", points, magnifier=detail)


class LatticeSample:
    """In place of a `Sample`, which could replay only a few of so many sites' draws. It follows the first chain."""

    complete = True

    def __init__(self, run: Run, picture: Lattice) -> None:
        self.run, self._picture, self._mean = run, picture, RunningMean(run, picture.array, [0])
        self._recorded = picture.array.name not in run.sampler.program.totals
        self.lacking = False

    def moment(self, snapshot: Snapshot, _seconds: float) -> Moment:
        run, view, step, state = self.run, snapshot.view, snapshot.step, snapshot.state
        if run.replays_from(snapshot.sweep) and (state is None or (step and view.in_flight)):
            state = state_after(run, view.steps + bool(step and view.in_flight))
        elif state is None and self._recorded:
            state = self._picture.structure.known.copy()
            state[run.target.model.recorded] = run.values[:, 0, run.rows.upto(snapshot.sweep) - 1]
        elif state is None and (saved := run.stored_state(snapshot.sweep)) is not None:
            state = self._picture.structure.known.copy()
            state[run.nodes.named] = saved
        self.lacking = state is None
        mean, count = self._mean.between(0 if snapshot.burning else run.settings.burn_in, snapshot.sweep)
        # At the end of a sweep the pictures are what matters, so nothing lies over them.
        stepping = view.in_flight or view.steps % run.sampler.updates
        return Moment(
            None if state is None else state[:, None],
            step.moved if step and stepping else None,
            NOTHING,
            np.array([not snapshot.burning]),
            None if mean is None else Summary(count, NOTHING, NOTHING, mean),
        )


def _shades(values: Array, ends: tuple[float, float]) -> Array:
    shades = values - ends[0]
    shades *= 1 / (ends[1] - ends[0] or 1)
    return np.asarray(shades.clip(0, 1, out=shades))


def _data_beside(graph: Graph, lattice: Named) -> Named | None:
    """The last array of its shape that no unknown bears on, since data are prepared before they are used."""
    fixed = (graph.kind == CONSTANT) | ((graph.kind == DERIVED) & ~graph.written.reach(graph.unknowns))
    twins = [a for a in graph.cells.arrays.values() if a.shape == lattice.shape and fixed[a.addresses].all()]
    return twins[-1] if twins else None


def _layout(height: int, width: int, with_data: bool) -> dict[Role, Array]:
    """Each panel's lower left and upper right corners, in whichever arrangement fills the plot best."""
    across, down = width + _GAP * max(width, height), height + _CAPTION * max(width, height)
    roles: tuple[Role, ...] = ("data", "current", "kept") if with_data else ("current", "kept")
    # Each has a panel's distance from the left and from the top, and its scale.
    choices = [[(k * across, 0.0, 1.0) for k in range(len(roles))], [(0.0, k * down, 1.0) for k in range(len(roles))]]
    if with_data:  # two small panels, beside a large mean
        lower = down + _CAPTION * max(width, height)
        choices.append([(0.0, 0.0, 1.0), (0.0, lower, 1.0), (across + _GAP * width, 0.0, 1 + lower / height)])

    def boxes(choice: list[tuple[float, float, float]]) -> Array:
        return np.array([[[x, -y - scale * height], [x + scale * width, -y]] for x, y, scale in choice])

    def filled(corners: Array) -> float:
        wide, high = np.ptp(corners.reshape(-1, 2), axis=0)
        return float(np.ptp(corners, axis=1).prod(axis=1).sum() / max(wide / _ROOM, high) ** 2)

    best = max([boxes(choice) for choice in choices], key=filled)
    return dict(zip(roles, best, strict=True))
