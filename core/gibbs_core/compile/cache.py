"""Compiled kernels on disk. The cache only saves time: whatever goes wrong with it, the kernel is compiled again."""

from __future__ import annotations

import hashlib
import marshal
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
import numpy as np
from platformdirs import user_cache_path

from gibbs_core.atomic import replacing
from gibbs_core.compile.kernel import host
from gibbs_core.errors import InputError

MOST_KERNELS = 500


def folder() -> Path:
    return Path(os.environ.get("GIBBS_GUI_CACHE") or user_cache_path("gibbs-gui", appauthor=False)) / "kernels"


def key(source: str) -> str:
    return hashlib.sha256((_engine() + source).encode()).hexdigest()


@cache
def _engine() -> str:
    """All that the machine code depends on, besides the kernel's own source."""
    here = Path(__file__).parent
    files = [here / "compiler.py", here / "linking.py", here / "protocol.py", *sorted((here / "runtime").glob("*.py"))]
    return repr((host(), llvmlite.__version__, np.__version__, [file.read_bytes() for file in files]))


def load(source: str) -> tuple[list[bytes], list[str]] | None:
    try:
        content = (folder() / key(source)).read_bytes()
    except OSError:
        return None
    digest, body = content[:32], content[32:]
    if hashlib.sha256(key(source).encode() + body).digest() != digest:
        return None
    objects, needed = marshal.loads(body)
    return objects, needed


def save(source: str, objects: list[bytes], needed: list[str]) -> None:
    body = marshal.dumps((objects, needed))
    with suppress(OSError, InputError):
        folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        with replacing(folder() / key(source)) as partial:
            partial.write_bytes(hashlib.sha256(key(source).encode() + body).digest() + body)
        for old in sorted(folder().iterdir(), key=lambda file: file.stat().st_mtime)[:-MOST_KERNELS]:
            old.unlink()
