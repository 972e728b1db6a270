"""The systems that the application is built for, and where its parts go on each."""

from __future__ import annotations

import platform
import tomllib
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

ROOT = Path(__file__).resolve().parents[2]
CACHE = user_cache_path("gibbs-gui-bundle", appauthor=False)
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
NAME, PYTHON = "Gibbs GUI", "3.13"
PYTHON_DLL = f"python{PYTHON.replace('.', '')}"
GLIBC, MACOS = "2.34", "14.4"  # the oldest that Qt's wheels run on


@dataclass(frozen=True)
class System:
    name: str
    conda: str
    offers: dict[str, str]  # conda's virtual packages
    wheels: str
    provides: str  # a pattern for the libraries that every such computer has
    extras: tuple[str, ...] = ()  # conda packages of the libraries that Qt needs and a desktop may lack


SYSTEMS = {
    system.name: system
    for system in (
        System(
            "linux",
            "linux-64",
            {"__unix": "0", "__glibc": GLIBC},
            f"x86_64-manylinux_{GLIBC.replace('.', '_')}",
            r"(ld-linux-x86-64|lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+|z|zstd|e?gl|x11(-xcb)?|fontconfig|freetype"
            r"|dbus-1|xkbcommon(-x11)?|xcb(-(randr|render|shape|shm|sync|xfixes|xkb))?|wayland-(client|cursor)"
            r"|g(lib|thread|object|io)-2\.0"
            # Only the plugin for GTK's dialogs needs these, and Qt does without it where they are missing.
            r"|g[td]k-3|gdk_pixbuf-2\.0|pango(cairo)?-1\.0|cairo(-gobject)?|atk-1\.0|harfbuzz))\.so\.\d+",
            ("xcb-util-cursor", "xcb-util-keysyms", "xcb-util-wm"),
        ),
        System(
            "windows",
            "win-64",
            {"__win": "10"},
            "x86_64-pc-windows-msvc",
            r"(api-ms-win-.*|advapi32|authz|bcrypt(primitives)?|comdlg32|d3d(9|11|12)|dwmapi|dwrite|dxgi|gdi32|icuuc"
            r"|imm32|iphlpapi|kernel32|mpr|mscms|netapi32|ntdll|ole32|oleaut32|pdh|powrprof|psapi|rpcrt4|setupapi"
            r"|shell32|shlwapi|uiautomationcore|user32|userenv|uxtheme|version|winmm|ws2_32|wtsapi32)\.dll",
        ),
        System("macos", "osx-arm64", {"__unix": "0", "__osx": MACOS}, "aarch64-apple-darwin", "/(usr/lib|system)/.*"),
    )
}
HOST = SYSTEMS.get(
    {("Linux", "x86_64"): "linux", ("Windows", "AMD64"): "windows", ("Darwin", "arm64"): "macos"}.get(
        (platform.system(), platform.machine()), ""
    )
)


class Layout:
    """On a Mac, Python lies in the application's MacOS folder, so that the Dock and the menu bar know whose it is."""

    def __init__(self, system: System, folder: Path) -> None:
        self.system, self.folder = system, folder
        self.prefix = folder / (f"{NAME}.app/Contents" if system.name == "macos" else "runtime")
        programs = self.prefix / "MacOS" if system.name == "macos" else folder
        if system.name == "windows":
            self.python, self.libraries, self.stdlib = self.prefix / "python.exe", self.prefix, self.prefix / "Lib"
            self.window, self.console = programs / f"{NAME}.exe", programs / "gibbs-gui.exe"
        else:
            self.python = self.prefix / ("MacOS" if system.name == "macos" else "bin") / "python"
            self.libraries = self.prefix / "lib"
            self.stdlib = self.libraries / f"python{PYTHON}"
            self.window, self.console = programs / NAME, programs / "gibbs-gui"
        self.site = self.stdlib / "site-packages"
        self.qt = self.site / ("PySide6" if system.name == "windows" else "PySide6/Qt")
