"""Writing a file or a folder so that a failure leaves the old one as it was."""

from __future__ import annotations

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gibbs_core.errors import InputError


def check_writable(path: Path) -> None:
    """Fail now, rather than after a long run."""
    target = _located(path)
    if os.path.exists(target) and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a file. Choose another name.")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}: the file is read-only. Choose another name.")
    with _beside(target, path) as partial:
        partial.touch()
        with suppress(FileNotFoundError):
            target.open("rb+").close()  # On Windows, only this shows that another program holds the file.


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write, which takes the place of `path` if all goes well."""
    check_writable(path)
    target = Path(os.path.realpath(path))
    with _beside(target, path) as partial:
        yield partial
        _sync(partial)
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)


def check_folder(path: Path, own: re.Pattern[str]) -> None:
    """A folder may be replaced only if it holds nothing but files whose names match `own`."""
    target = _located(path)
    with _beside(target, path) as partial:
        partial.touch()
        if not target.exists():
            return
        if not target.is_dir():
            raise InputError(f"Cannot write {path}: it is not a folder. Choose another name.")
        for entry in target.iterdir():
            if not own.fullmatch(entry.name) or entry.is_symlink() or not entry.is_file():
                raise InputError(f"Cannot replace the folder {path}: it also holds {entry.name}. Choose another name.")
        if not all(os.access(entry, os.W_OK) for entry in (target, *target.iterdir())):
            raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")


@contextmanager
def replacing_folder(path: Path, own: re.Pattern[str]) -> Iterator[Path]:
    """Gives a folder to fill, which takes the place of `path` if all goes well."""
    check_folder(path, own)
    target = _located(path)
    with _beside(target, path) as partial:
        partial.mkdir()
        try:
            yield partial
            for file in partial.iterdir():
                _sync(file)
            check_folder(path, own)  # something may have been put there meanwhile
            _swap(partial, target, own)
        finally:
            _remove(partial, own)


def _swap(new: Path, target: Path, own: re.Pattern[str]) -> None:
    """No portable call replaces a folder, so the old one stands aside until the new one is in place."""
    old = new.with_suffix(".old")
    try:
        if target.exists():
            shutil.copymode(target, new)
            target.rename(old)
        new.rename(target)
    except BaseException:
        if old.exists():
            old.rename(target)
        raise
    _remove(old, own)


def _remove(folder: Path, own: re.Pattern[str]) -> None:
    with suppress(OSError):
        for entry in list(folder.iterdir()):
            if own.fullmatch(entry.name):
                entry.unlink()
        folder.rmdir()


def _located(path: Path) -> Path:
    target = Path(os.path.realpath(path))
    if not os.path.isdir(target.parent):
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist. Choose another.")
    return target


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def _beside(target: Path, shown: Path) -> Iterator[Path]:
    partial = target.with_name(f".gibbs-{secrets.token_hex(6)}.part")
    try:
        yield partial
    except OSError as error:
        held = isinstance(error, PermissionError) and os.name == "nt" and os.path.exists(target)
        remedy = "If another program has it open, close it there" if held else "Choose another place"
        raise InputError(f"Cannot write {shown}: {error.strerror or error}. {remedy}.") from None
    finally:
        with suppress(OSError):
            partial.unlink()
