"""One file with the licence of everything that is shipped. The build stops at a missing one, or at the GPL."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from importlib import metadata
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from .systems import NAME, PYTHON, VERSION, Layout

if TYPE_CHECKING:
    from .fetch import Package

_FILE = re.compile(r"licen[cs]e|copying|notice|legal code", re.IGNORECASE)
_PYTHON_NOTICES = f"https://docs.python.org/{PYTHON}/license.html"
_QT = """Qt and Qt for Python are copyright The Qt Company Ltd. and other contributors. They are used, unmodified, under
the GNU Lesser General Public License, version 3. Their libraries are separate files in the folders PySide6 and
shiboken6, which you may replace with your own. Their source is at https://download.qt.io/official_releases/.

Qt contains other people's code, whose notices are at https://doc.qt.io/qt-6/licenses-used-in-qt.html. It includes
PCRE2 (University of Cambridge and Zoltan Herczeg, BSD-3-Clause), double-conversion (the V8 project authors,
BSD-3-Clause), MD4C (Martin Mitas, MIT), TinyCBOR (Intel Corporation, MIT), ICU and Unicode's data (Unicode, Inc. and
IBM), and FreeType, HarfBuzz, libjpeg-turbo, libpng and zlib, whose notices are under Pillow."""
# What a wheel leaves out of its own notices: some words, and the standard texts that go with them.
_LEFT_OUT = {
    "pyside6-essentials": (_QT, ("LGPL-3.0", "GPL-3.0", "BSD-3-Clause", "MIT", "ICU")),
    "shiboken6": ("A part of Qt for Python. See PySide6_Essentials.", ()),
    "latex2mathml": ("Copyright Ronie Martinez. Its table of symbols is copyright Günter Milde.", ("MIT", "LPPL-1.3c")),
    "ziamath": ("The licence of its font follows.", ("OFL-1.1",)),
    "scipy": ("The licence of libquadmath, which NumPy and SciPy may contain, follows.", ("LGPL-2.1",)),
}


@dataclass(frozen=True)
class Notice:
    title: str
    licence: str
    texts: list[str]


def of_wheels(site: Path) -> list[Notice]:
    found = []
    for wheel in metadata.distributions(path=[str(site)]):
        if wheel.name == "gibbs-gui":
            continue
        paths = [site / file for file in wheel.files or ()]
        named = [path for path in paths if _FILE.search(path.name) or "licenses" in path.relative_to(site).parts]
        texts = [_read(path) for path in named if path.suffix not in (".py", ".pyi")]
        texts += [_of_font(path) for path in paths if path.suffix == ".ttf"]
        texts += [_of_crates(path) for path in paths if path.name.endswith(".cyclonedx.json")]
        words, standard = _LEFT_OUT.get(wheel.name.lower().replace("_", "-"), ("", ()))
        texts += [words, *((files("spdx") / "data" / f"{name}.txt").read_text("utf-8") for name in standard)]
        stated = [*wheel.metadata.get_all("License-Expression", []), *wheel.metadata.get_all("License", [])]
        classified = [
            line.split(" :: ")[-1] for line in wheel.metadata.get_all("Classifier", []) if "License ::" in line
        ]
        licence = next((line for line in (*stated, *classified) if "\n" not in line), "see below")
        found.append(Notice(f"{wheel.name} {wheel.version}", licence, [text for text in texts if text]))
    return found


def write(layout: Layout, wheels: list[Notice], packages: list[Package]) -> None:
    notices = [*wheels, *map(_of_package, packages)]
    if layout.system.name == "windows":
        text = (files("ziglang") / "lib/libc/mingw/COPYING").read_text("utf-8")
        notices.append(Notice("mingw-w64, in the launchers", "ZPL-2.1", [text]))
    (layout.prefix / "Licences.txt").write_text(joined(notices), "utf-8")


def joined(notices: list[Notice]) -> str:
    notices = sorted(notices, key=lambda notice: notice.title.lower())
    for notice in notices:
        if not notice.texts:
            raise SystemExit(f"FAIL: {notice.title} comes with no licence text. Add one in {Path(__file__).name}")
        if all(re.search(r"\bA?GPL", choice) for choice in notice.licence.split(" OR ")):
            raise SystemExit(f"FAIL: {notice.title} is under the GPL ({notice.licence})")
    parts = [f"{NAME} {VERSION} contains the following software. Each one's notices are below."]
    parts.append("\n".join(f"  {notice.title:32} {notice.licence}" for notice in notices))
    for notice in notices:
        parts += [f"{'=' * 79}\n{notice.title}\n{'=' * 79}", *dict.fromkeys(text.strip("\n") for text in notice.texts)]
    return "\n\n".join(parts) + "\n"


def _of_package(package: Package) -> Notice:
    paths = sorted((package.folder / "info" / "licenses").rglob("*"))
    texts = [_read(path) for path in paths if path.is_file() and path.suffix.lower() != ".rtf"]
    if package.name == "python":
        texts.append(f"The notices of the software that Python incorporates are at {_PYTHON_NOTICES}.")
    return Notice(f"{package.name} {package.version}", package.licence, texts)


def _of_crates(path: Path) -> str:
    """The Rust libraries that are compiled into a wheel."""
    lines = ["It contains:"]
    for crate in json.loads(_read(path))["components"]:
        licence = ", ".join(stated.get("expression", "") for stated in crate.get("licenses", []))
        lines.append(f"  {crate['name']} {crate['version']} ({licence}) {crate.get('author', '')}".rstrip())
    return "\n".join(lines)


def _of_font(path: Path) -> str:
    from fontTools.ttLib import TTFont

    with TTFont(path) as font:
        copyright_line, licence = (font["name"].getDebugName(field) for field in (0, 13))
    return f"The font {path.name}:\n{copyright_line}\n{licence}"


def _read(path: Path) -> str:
    return path.read_text("utf-8", errors="replace")
