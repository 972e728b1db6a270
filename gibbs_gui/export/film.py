"""Writing GIF and WebP animations an image at a time, each as the patch that differs from the last.

Pillow compresses the patches. Its own animation writers would hold every image in memory.
"""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.atomic import replacing
from gibbs_core.errors import InputError

FILMS = {".gif": "GIF animation", ".webp": "WebP animation"}
_CLEAR = 255  # the GIF colour through which the last image shows


@dataclass
class _Patch:
    left: int
    top: int
    pixels: Array
    changed: Array
    milliseconds: int


def save_film(images: Iterable[tuple[Array, int]], path: Path) -> None:
    """Each image is RGB, shaped (y, x, 3), and comes with the milliseconds for which it shows."""
    write = {".gif": _write_gif, ".webp": _write_webp}.get(path.suffix.lower())
    if write is None:
        raise InputError(f"Cannot write {path}: its name must end in {' or '.join(FILMS)}.")
    with replacing(path) as partial, partial.open("wb") as file:
        write(_patches(images), file)


def _patches(images: Iterable[tuple[Array, int]]) -> Iterator[_Patch]:
    last, patch = None, None
    for image, milliseconds in images:
        changed = np.ones(image.shape[:2], bool) if last is None else (image != last).any(axis=2)
        rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
        if patch and not rows.size:
            patch.milliseconds += milliseconds
            continue
        if patch:
            yield patch
        top, left = int(rows[0]) & ~1, int(columns[0]) & ~1  # WebP places a patch at even offsets
        box = np.s_[top : rows[-1] + 1, left : columns[-1] + 1]
        last, patch = image, _Patch(left, top, image[box], changed[box], milliseconds)
    if patch:
        yield patch


def _write_gif(patches: Iterator[_Patch], file: BinaryIO) -> None:
    from PIL import GifImagePlugin, Image

    for number, patch in enumerate(patches):
        reduced = Image.fromarray(patch.pixels[patch.changed][None]).quantize(_CLEAR)
        indices = np.full(patch.changed.shape, _CLEAR, np.uint8)
        indices[patch.changed] = np.asarray(reduced)[0]
        image = Image.fromarray(indices)
        image.putpalette(bytes(reduced.getpalette() or ()).ljust(3 * 256, b"\0"))
        if number == 0:
            file.writelines(GifImagePlugin.getheader(image, info={"loop": 0})[0])
        options = {"duration": patch.milliseconds, "disposal": 1, "include_color_table": True}
        file.writelines(GifImagePlugin.getdata(image, (patch.left, patch.top), transparency=_CLEAR, **options))
    file.write(b";")


def _write_webp(patches: Iterator[_Patch], file: BinaryIO) -> None:
    """See the WebP container specification, under 'Extended file format'."""
    from PIL import Image

    file.write(_chunk(b"RIFF", b"WEBP"))
    for number, patch in enumerate(patches):
        height, width = patch.changed.shape
        if number == 0:
            file.write(_chunk(b"VP8X", b"\x02\0\0\0" + _triples(width - 1, height - 1)))  # animated
            file.write(_chunk(b"ANIM", b"\xff\xff\xff\xff\0\0"))  # on white, for ever
        still = io.BytesIO()
        Image.fromarray(patch.pixels).save(still, "WEBP", lossless=True, quality=30, method=2)
        place = _triples(patch.left // 2, patch.top // 2, width - 1, height - 1, patch.milliseconds)
        file.write(_chunk(b"ANMF", place + b"\x02" + still.getvalue()[12:]))  # unblended, less its own RIFF header
    length = file.tell() - 8
    file.seek(4)
    file.write(length.to_bytes(4, "little"))


def _chunk(tag: bytes, body: bytes) -> bytes:
    return tag + len(body).to_bytes(4, "little") + body


def _triples(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)
