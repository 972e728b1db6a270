"""The mean of a lattice as a grey picture, with a pixel for each site."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.atomic import replacing
from gibbs_core.errors import InputError
from gibbs_core.model.cells import Named
from gibbs_core.model.lattices import FEWEST_SITES, shade_range
from gibbs_core.model.model import Model

IMAGES = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".tif": "TIFF", ".tiff": "TIFF", ".bmp": "BMP"}


def pictured_lattice(model: Model) -> Named:
    for array in model.graph.lattices:
        if len(array.shape) == 2:
            return array
    raise InputError(f"{model.name} has no two-way lattice of {FEWEST_SITES} or more sites to save as an image.")


def write_image(model: Model, mean: Array, path: Path) -> None:
    """The least value that a site can take is black, and the greatest is white."""
    import PIL.Image

    low, high = shade_range(model.graph.ranges, pictured_lattice(model), mean)
    levels = np.rint(255 * np.clip((mean - low) / (high - low), 0, 1)).astype(np.uint8)
    with replacing(path) as partial:
        PIL.Image.fromarray(levels).save(partial, IMAGES[path.suffix.lower()], quality=95)
