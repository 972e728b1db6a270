"""Writing a file so that a failure leaves the old one as it was."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from core.errors import InputError


def check_writable(path: Path) -> None:
    """Fail now, rather than after a long run."""
    target = Path(os.path.realpath(path))
    if not os.path.isdir(target.parent):
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist. Choose another.")
    if os.path.exists(target) and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a file. Choose another name.")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}: the file is read-only. Choose another name.")
    with _beside(target, path) as partial:
        partial.touch()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write, which takes the place of `path` if all goes well."""
    check_writable(path)
    target = Path(os.path.realpath(path))
    with _beside(target, path) as partial:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)


@contextmanager
def _beside(target: Path, shown: Path) -> Iterator[Path]:
    partial = target.with_name(f".gibbs-{secrets.token_hex(6)}.part")
    try:
        yield partial
    except OSError as error:
        raise InputError(f"Cannot write {shown}: {error.strerror or error}. Choose another place.") from None
    finally:
        with suppress(OSError):
            partial.unlink()
