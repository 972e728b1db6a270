"""Machine code on disk. The cache only saves time: whatever goes wrong with it, the code is compiled again."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

MOST_FILES = 3000


def folder() -> Path:
    return Path(os.environ.get("GIBBS_GUI_CACHE") or user_cache_path("gibbs-gui", appauthor=False)) / "kernels"


def is_writable() -> bool:
    return os.access(folder(), os.W_OK)


def _file(key: str) -> Path:
    return folder() / hashlib.sha256(key.encode()).hexdigest()


def _seal(file: Path, code: bytes) -> bytes:
    """It shows up a file that is damaged, or that another process is still writing."""
    return hashlib.sha256(file.name.encode() + code).digest()


def load(key: str) -> bytes | None:
    file, content = _file(key), b""
    with suppress(OSError):
        content = file.read_bytes()
        os.utime(file)
    return content[32:] if content[:32] == _seal(file, content[32:]) else None


def save(key: str, code: bytes) -> None:
    file = _file(key)
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        file.write_bytes(_seal(file, code) + code)


def prune() -> None:
    """Past the limit, the half that has gone longest unused is removed."""
    with suppress(OSError):
        if len(os.listdir(folder())) > MOST_FILES:
            for old in sorted(folder().iterdir(), key=lambda file: file.stat().st_mtime)[: -MOST_FILES // 2]:
                old.unlink()
