"""Small JSON files in the state folder. They are a convenience, so no trouble with them reaches the user."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from gibbs_core.atomic import replacing
from gibbs_core.errors import InputError


def state_folder() -> Path:
    return Path(os.environ.get("GIBBS_GUI_STATE") or platformdirs.user_state_dir("gibbs-gui", appauthor=False))


def load(path: Path) -> dict[str, Any]:
    """Empty, if the file is missing or damaged."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def make_folder(folder: Path) -> None:
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)


def store(path: Path, content: dict[str, Any]) -> None:
    make_folder(path.parent)
    with suppress(InputError), replacing(path) as partial:
        partial.write_text(json.dumps(content), "ascii")


def remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
