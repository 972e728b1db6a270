"""Giving an image to a model. Its file has no name for its array, so the model's text supplies one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath

from gibbs_core.errors import InputError
from gibbs_core.read.attachments import Attachment
from gibbs_core.read.data.images import IMAGE, is_image
from gibbs_core.read.density_text import names_lacking
from gibbs_core.read.edits import EDITS, without
from gibbs_core.read.gallery import gallery
from gibbs_core.read.models import Source


def with_data(source: Source, added: Sequence[Attachment]) -> tuple[Attachment, ...]:
    """Its data, and these files. An image takes the place of any earlier one for the same name, and of its edits."""
    files = [*source.data, *(file for file in added if not is_image(file.name))]
    images = [file for file in added if is_image(file.name)]
    wanted = _wanted(source, files)
    for image in images:
        choices = [*(name for name in (PurePath(image.name).stem, IMAGE) if name in wanted), *wanted]
        name = choices[0] if len(wanted) == 1 or len(choices) > len(wanted) else IMAGE
        if len(images) > 1 and name in wanted:
            wanted.remove(name)
        earlier = [file for file in source.data if is_image(file.name) and name in file.shapes]
        files = [_unedited(file, name) if file.name == EDITS else file for file in files if file not in earlier]
        (levels,) = image.file().arrays.values()
        files.append(Attachment.of(replace(image.file(), arrays={name: levels})))
    return tuple(files)


def takes_image(source: Source) -> bool:
    """Whether it has one, or asks for data that no file gives, or mentions one."""
    named = source.kind == "bugs" and re.search(rf"\b{IMAGE}\b", source.text)
    return any(is_image(file.name) for file in source.data) or bool(named or _wanted(source, source.data))


def model_for_images() -> str:
    """The gallery's model for an image that comes with none."""
    return next(name for name, exhibit in gallery().items() if is_image(exhibit.data))


def _wanted(source: Source, files: Sequence[Attachment]) -> list[str]:
    given = (name for file in files if not is_image(file.name) and file.name != EDITS for name in file.shapes)
    with suppress(InputError):
        return names_lacking(source.text, given) if source.kind == "density" else []
    return []


def _unedited(edits: Attachment, name: str) -> Attachment:
    return Attachment.of(without(edits.file(), {name}))
