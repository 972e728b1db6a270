"""A user's file, as bytes or as text."""

from __future__ import annotations

import re
from pathlib import Path

from gibbs_core.errors import InputError

MOST_BYTES = 100_000_000


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(min(path.stat().st_size or MOST_BYTES, MOST_BYTES) + 1)
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"The file is larger than {MOST_BYTES // 10**6} MB.")
    return content


def read_text(path: Path) -> str:
    import chardet

    content = read_bytes(path)
    encoding = chardet.detect(
        content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=MOST_BYTES, prefer_superset=True
    )["encoding"]
    try:
        return re.sub(r"\r\n?", "\n", content.decode(encoding or "").lstrip("\ufeff"))
    except (LookupError, UnicodeError):
        raise InputError("This is not a text file. Save it as UTF-8 text.") from None
