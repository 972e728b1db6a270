"""A user's file, as bytes or as text."""

from __future__ import annotations

import io
from pathlib import Path

from gibbs_core.errors import InputError

MOST_BYTES = 100_000_000


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            size = path.stat().st_size  # 0 for a pipe
            content = file.read((size or MOST_BYTES) + 1) if size <= MOST_BYTES else b""
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from None
    if max(size, len(content)) > MOST_BYTES:
        raise InputError(f"The file is larger than {MOST_BYTES // 10**6} MB.")
    return content


def warm_up() -> None:
    """chardet's first call unpacks its tables without the interpreter lock, so another core can do it ahead of need."""
    _encoding_of(b"model")


def _encoding_of(content: bytes) -> str | None:
    import chardet

    return chardet.detect(
        content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=MOST_BYTES, prefer_superset=False
    )["encoding"]


def read_text(path: Path, notes: list[str] | None = None) -> str:
    """`notes` is told the encoding, unless it is UTF-8."""
    content = read_bytes(path)
    encoding = _encoding_of(content)
    try:
        text = content.decode(encoding or "")
    except (LookupError, UnicodeError):
        raise InputError("This is not a text file. Save it as UTF-8 text.") from None
    is_ascii = text.isascii() and len(text) == len(content)
    if notes is not None and not is_ascii and not str(encoding).lower().startswith("utf-8"):
        notes.append(f"The file is not UTF-8, and was read as {encoding}. If letters look wrong, save it as UTF-8.")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text.lstrip("\ufeff"), final=True)
