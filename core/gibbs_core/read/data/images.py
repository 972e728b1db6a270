"""A picture as data: a matrix of grey levels."""

from __future__ import annotations

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.file import Found
from gibbs_core.read.text import read_bytes

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE = "image"  # the array's name, unless the model asks for another
# Pillow opens others too, but for some it runs another program.
_FORMATS = {
    "PNG": (".png",),
    "JPEG": (".jpg", ".jpeg", ".jfif"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "AVIF": (".avif",),
    "PPM": (".pbm", ".pgm", ".ppm", ".pnm"),
}
IMAGE_SUFFIXES = tuple(suffix for suffixes in _FORMATS.values() for suffix in suffixes)
LONGEST_SIDE, MOST_PIXELS = 512, 80_000_000
_TOO_LARGE = f"A picture may have at most {MOST_PIXELS // 10**6} million pixels. Save a smaller copy."


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def read_image(path: Path) -> Found:
    import PIL.Image

    content, found = io.BytesIO(read_bytes(path)), Found()
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(content, formats=list(_FORMATS)) as picture:
            found.add(IMAGE, grey_levels(picture, found.notes))
    except InputError:
        raise
    except PIL.Image.DecompressionBombError:
        raise InputError(_TOO_LARGE) from None
    except PIL.UnidentifiedImageError:
        raise InputError("This is not a picture that can be read. Save it as PNG or JPEG.") from None
    except Exception as error:  # each of Pillow's decoders fails in its own ways
        raise InputError(f"This picture cannot be read ({error}). Save it again as PNG or JPEG.") from None
    return found


def grey_levels(picture: Image, notes: list[str]) -> np.ndarray:
    """From 0 for black to 1 for white, the right way up, with row 1 at the top. `notes` hears what was done."""
    import PIL.Image
    import PIL.ImageOps

    if picture.width * picture.height > MOST_PIXELS:
        raise InputError(_TOO_LARGE)
    if getattr(picture, "is_animated", False):
        notes.append("Only its first frame was read.")
    picture = PIL.ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):
        levels = np.asarray(picture, np.float32)
        if not np.isfinite(levels).all():
            raise InputError("Some of this picture's pixels are not numbers.")
        low, high = min(levels.min(), 0), max(levels.max(), 1 if picture.mode == "F" else 65535)
        grey, white = PIL.Image.fromarray(levels - low), float(high - low)
    else:
        grey, white = picture.convert("RGBA" if picture.has_transparency_data else "RGB"), 255.0
        if grey.mode == "RGBA" and np.min(grey.getchannel("A").getextrema()) < 255:
            grey = PIL.Image.alpha_composite(PIL.Image.new("RGBA", grey.size, "white"), grey)
            notes.append("What was transparent is white.")
        if grey.getchannel("R") != grey.getchannel("G") or grey.getchannel("G") != grey.getchannel("B"):
            notes.append("Its colours were turned to grey.")
        grey = grey.convert("L")
    if (shrinkage := max(grey.size) / LONGEST_SIDE) > 1:
        width, height = (max(round(side / shrinkage), 1) for side in grey.size)
        notes.append(f"It was scaled down from {grey.width:,} × {grey.height:,} pixels to {width} × {height}.")
        grey = grey.resize((width, height), PIL.Image.Resampling.BOX)
    return np.asarray(grey, float) / white
