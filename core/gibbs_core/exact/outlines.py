"""The picture of a pair's joint, from its values on a grid."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.exact.answer import CONTOUR_MASSES

_MOST_STRIPS = 60


def outlines(x: Array, y: Array, density: Array, integer: tuple[bool, bool]) -> list[Array]:
    """`density` is shaped (x, y) and normalised. A count with few values gets a shape for each value."""
    few = [whole and len(axis) <= _MOST_STRIPS for whole, axis in zip(integer, (x, y), strict=True)]
    if all(few):
        return _squares(x, y, density)
    if few[0]:
        return _strips(x, y, density)
    if few[1]:
        return [line[:, ::-1] for line in _strips(y, x, density.T)]
    return _contours(x, y, density)


def _contours(x: Array, y: Array, density: Array) -> list[Array]:
    """The smallest regions that hold each of CONTOUR_MASSES. None, if the grid cannot resolve the mass."""
    from contourpy import contour_generator

    masses = (density * np.outer(np.gradient(x), np.gradient(y))).ravel()
    if not 0.85 < masses.sum() < 1.05:
        return []
    order = np.argsort(-density.ravel())
    enclosed = masses[order].cumsum()
    reached = np.searchsorted(enclosed, [mass for mass in CONTOUR_MASSES if mass < enclosed[-1]])
    levels = np.unique(np.log(density.ravel()[order[reached]]).round(9)) - 1e-6  # a flat top gives one line
    with np.errstate(divide="ignore"):
        generator = contour_generator(x, y, np.maximum(np.log(density), levels.min() - 5).T)
    return [np.asarray(line) for level in levels for line in generator.lines(level) if len(line) > 4]


def _strips(x: Array, y: Array, density: Array) -> list[Array]:
    """For each x, the density along y, standing on the line at x. Mirrored, it would pass for a contour."""
    shapes = []
    for at, half in zip(x, 0.46 * density / density.max(), strict=True):
        wide = np.flatnonzero(half > 0.004)
        if wide.size:
            part = slice(wide[0], wide[-1] + 1)
            side = np.column_stack([half[part], y[part]])
            shapes.append(np.vstack([side, side[[-1, 0]] * [0, 1], side[:1]]) + np.array([at, 0]))
    return shapes


def _squares(x: Array, y: Array, density: Array) -> list[Array]:
    """A square for each cell, with its probability as its area."""
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
    half = 0.46 * np.sqrt(density / density.max())
    return [np.array([x[i], y[j]]) + half[i, j] * corners for i, j in np.argwhere(half > 0.03)]
