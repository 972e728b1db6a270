"""Telling Windows or a Linux desktop, for this user alone, that our files open in the launcher."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import platformdirs

from gibbs_core.atomic import replacing
from gibbs_gui.desktop import APPLICATION_ID, FILE_TYPES

if sys.platform == "win32":
    import ctypes
    import winreg

    def is_registered(launcher: Path) -> bool:
        return _value(r"GibbsGUI.gibbs\shell\open\command") == _command(launcher)

    def register(launcher: Path) -> None:
        for suffix, title in FILE_TYPES.items():
            kind = f"GibbsGUI{suffix}"
            _set(kind, title)
            _set(rf"{kind}\DefaultIcon", f"{launcher},0")
            _set(rf"{kind}\shell\open\command", _command(launcher))
            _set(rf"{suffix}\OpenWithProgids", "", kind)
            if not _value(suffix):  # a type that is another program's stays so
                _set(suffix, kind)
        _announce()

    def unregister() -> None:
        for suffix in FILE_TYPES:
            kind = f"GibbsGUI{suffix}"
            for key in (r"\shell\open\command", r"\shell\open", r"\shell", r"\DefaultIcon", ""):
                with suppress(FileNotFoundError):
                    winreg.DeleteKey(winreg.HKEY_CURRENT_USER, _CLASSES + kind + key)
            _unset(rf"{suffix}\OpenWithProgids", kind)
            if _value(suffix) == kind:
                _unset(suffix, "")
        _announce()

    _CLASSES = "Software\\Classes\\"

    def _command(launcher: Path) -> str:
        return f'"{launcher}" "%1"'

    def _value(key: str) -> str:
        """The user's, or else the machine's."""
        for root in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
            with suppress(OSError):
                if value := winreg.QueryValue(root, _CLASSES + key):
                    return value
        return ""

    def _set(key: str, value: str, name: str = "") -> None:
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _CLASSES + key) as opened:
            winreg.SetValueEx(opened, name, 0, winreg.REG_SZ, value)

    def _unset(key: str, name: str) -> None:
        with (
            suppress(FileNotFoundError),
            winreg.OpenKey(winreg.HKEY_CURRENT_USER, _CLASSES + key, access=winreg.KEY_SET_VALUE) as opened,
        ):
            winreg.DeleteValue(opened, name)

    def _announce() -> None:
        ctypes.windll.shell32.SHChangeNotify(0x08000000, 0, None, None)  # SHCNE_ASSOCCHANGED

else:
    _ENTRY, _TYPES = f"applications/{APPLICATION_ID}.desktop", f"mime/packages/{APPLICATION_ID}.xml"
    _ICON = f"icons/hicolor/scalable/apps/{APPLICATION_ID}.svg"
    _MIME = {suffix: f"application/x-{APPLICATION_ID}-{suffix[1:]}" for suffix in FILE_TYPES}

    def is_registered(launcher: Path) -> bool:
        with suppress(OSError):
            return (platformdirs.user_data_path() / _ENTRY).read_bytes() == _entry(launcher)
        return False

    def register(launcher: Path) -> None:
        icon = (files("gibbs_resources") / "icon.svg").read_bytes()
        for name, content in ((_ICON, icon), (_TYPES, _mime_types()), (_ENTRY, _entry(launcher))):
            path = platformdirs.user_data_path() / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        _announce()
        platformdirs.user_config_path(ensure_exists=True)
        _run("xdg-mime", "default", Path(_ENTRY).name, *_MIME.values())

    def unregister() -> None:
        for name in (_ENTRY, _TYPES, _ICON):
            (platformdirs.user_data_path() / name).unlink(missing_ok=True)
        defaults = platformdirs.user_config_path() / "mimeapps.list"  # xdg-mime has no way to take one back
        if defaults.exists():
            ours = f"(?m)^application/x-{APPLICATION_ID}-.*\n?".encode()
            kept = re.sub(ours, b"", defaults.read_bytes())
            with replacing(defaults) as partial:
                partial.write_bytes(kept)
        _announce()

    def _entry(launcher: Path) -> bytes:
        # The path is escaped once as an argument, and again as a value.
        quoted = re.sub(r'["`$\\]', r"\\\g<0>", str(launcher)).replace("\\", "\\\\").replace("%", "%%")
        return (
            "[Desktop Entry]\nType=Application\nName=Gibbs GUI\nComment=Watch, derive and run Gibbs samplers\n"
            f'Exec="{quoted}" %f\nIcon={APPLICATION_ID}\nStartupWMClass={APPLICATION_ID}\n'
            f"Categories=Education;Math;\nMimeType={';'.join(_MIME.values())};\n"
        ).encode(errors="surrogateescape")

    def _mime_types() -> bytes:
        """The weight is below the usual 50, so that a type that is another program's stays so."""
        types = "".join(
            f'<mime-type type="{_MIME[suffix]}"><comment>{title}</comment><icon name="{APPLICATION_ID}"/>'
            f'<glob pattern="*{suffix}" weight="45"/></mime-type>\n'
            for suffix, title in FILE_TYPES.items()
        )
        return (
            f'<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">\n{types}</mime-info>\n'.encode()
        )

    def _announce() -> None:
        _run("update-mime-database", platformdirs.user_data_path() / "mime")
        _run("update-desktop-database", platformdirs.user_data_path() / "applications")

    def _run(tool: str, *arguments: str | Path) -> None:
        """A desktop that lacks one of these tools does without it."""
        if shutil.which(tool):
            subprocess.run([tool, *arguments], capture_output=True, check=False)
