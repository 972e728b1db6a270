"""What the application never uses. probe.py fails if the product imports any of it."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from pathlib import Path

from .systems import Layout

# readline is under the GPL, hashlib has SHA-256 without OpenSSL, and _wmi only names the version of Windows.
STANDARD = (
    *("curses", "dbm", "ensurepip", "idlelib", "pydoc_data", "sqlite3", "test", "tkinter", "turtle", "turtledemo"),
    *("venv", "wsgiref", "xmlrpc", "readline", "_curses", "_curses_panel", "_dbm", "_gdbm", "_hashlib"),
    *("_sqlite3", "_ssl", "_tkinter", "_uuid", "_wmi"),
)
SCIPY = (
    *("cluster", "datasets", "differentiate", "fftpack", "integrate", "interpolate", "io", "misc", "ndimage", "odr"),
    *("signal", "stats"),
)
QT_MODULES = ("QtCore", "QtGui", "QtWidgets", "QtSvg", "QtOpenGL", "QtOpenGLWidgets")  # pyqtgraph imports the last two
QT_PLUGINS = (
    *(
        "cocoa",
        "windows",
        "xcb",
        "wayland",
        "offscreen",
        "xdg-shell",
        "adwaita",
        "bradient",
        "gtk3",
        "xdgdesktopportal",
    ),
    *("composeplatforminputcontextplugin", "ibusplatforminputcontextplugin", "svgicon", "svg", "gif", "ico", "jpeg"),
)
_IN_STANDARD = ("config-*", "_test*", "_ctypes_test.*", "xx*", "_xx*", "*.ico")
_IN_SITE = (
    *("bin", ".lock", "**/tests", "**/include", "numpy/_core/lib", "numpy/random/_examples"),
    *("pyqtgraph/examples", "pyqtgraph/opengl", "PIL/_imagingtk.*", "scipy/special/_precompute", "shiboken6/lib"),
    *(f"**/*.{suffix}" for suffix in ("pyi", "pxd", "pyx", "h", "c", "cpp", "a", "lib")),
    *(f"scipy/{name}" for name in SCIPY),
    *(f"PySide6/Qt/{name}" for name in ("libexec", "metatypes", "qml", "translations")),
)


def prune(layout: Layout) -> None:
    standard = (*_IN_STANDARD, *STANDARD, *(f"{name}.*" for name in STANDARD))
    for folder in (layout.stdlib, layout.stdlib / "lib-dynload", layout.prefix / "DLLs"):
        remove(path for pattern in standard for path in folder.glob(pattern))
    remove(path for pattern in _IN_SITE for path in layout.site.glob(pattern))
    remove(path for path in layout.site.glob("*.dist-info/*") if path.name != "METADATA")
    remove(path for path in (layout.site / "PySide6").iterdir() if not _wanted_of_qt(path.name))
    remove(path for path in layout.qt.glob("plugins/*/*") if plugin_name(path) not in QT_PLUGINS)
    remove(folder for folder in layout.qt.glob("plugins/*") if not any(folder.iterdir()))


def plugin_name(path: Path) -> str:
    return path.stem.removeprefix("lib").removeprefix("q")


def remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _wanted_of_qt(name: str) -> bool:
    """Its libraries stay until it is known which are needed."""
    is_library = name.endswith(".dll") or name.startswith("libpyside")
    return is_library or name.partition(".")[0] in (*QT_MODULES, "Qt", "plugins", "support", "__init__", "_config")
