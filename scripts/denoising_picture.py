"""Draws the gallery's noisy picture: a boat under the moon, with a tenth of its pixels flipped."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw

from gibbs_core.read.gallery import gallery

SIDE, FLIPPED = 160, 0.1


def clean() -> np.ndarray:
    """True where it is white."""
    picture = Image.new("1", (SIDE, SIDE))
    draw, x = ImageDraw.Draw(picture), np.arange(-2, SIDE + 3)
    draw.ellipse((12, 12, 54, 54), 1)
    draw.ellipse((25, 7, 62, 44), 0)
    draw.polygon([(100, 14), (100, 92), (52, 92)], 1)
    draw.pieslice((68, 26, 142, 158), 270, 360, 1)
    draw.polygon([(48, 98), (146, 98), (132, 114), (62, 114)], 1)
    for k, height in enumerate((124, 138, 152)):
        wave = height + 3.5 * np.sin(x / 6.4 + 2 * k)
        draw.polygon(np.column_stack([np.append(x, x[::-1]), np.append(wave - 3, wave[::-1] + 3)]).ravel().tolist(), 1)
    return np.array(picture)


if __name__ == "__main__":
    exhibit = gallery()["denoising"]
    noisy = clean() ^ (np.random.default_rng(1).random((SIDE, SIDE)) < FLIPPED)
    Image.fromarray(noisy).save(exhibit.path.with_name(exhibit.data), optimize=True)
