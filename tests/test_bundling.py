"""The parts of scripts/bundle that need no download. The script itself checks what it builds."""

import re
from pathlib import Path

import pytest

from scripts.bundling import launchers, notices, prune
from scripts.bundling.systems import ROOT, SYSTEMS, Layout


def test_the_product_imports_nothing_that_is_pruned():
    paths = [path for folder in ("core", "gibbs_gui", "resources") for path in (ROOT / folder).rglob("*.py")]
    source = "\n".join(path.read_text("utf-8") for path in paths)
    assert "special" in (scipy := set(re.findall(r"\bscipy(?:\.| import )(\w+)", source)))
    assert not scipy & set(prune.SCIPY)
    assert set(re.findall(r"PySide6(?:\.| import )(Qt\w+)", source)) <= set(prune.QT_MODULES)
    assert not set(re.findall(r"^ *(?:import|from) (\w+)", source, re.MULTILINE)) & set(prune.STANDARD)


def test_pruning_takes_only_what_is_unused(tmp_path):
    layout = Layout(SYSTEMS["linux"], tmp_path)
    kept = ["scipy/special/x.py", "numpy/testing/x.py", "a.dist-info/METADATA", "PySide6/QtGui.abi3.so"]
    kept += ["PySide6/Qt/plugins/platforms/libqxcb.so", "../lib-dynload/_sha2.so", "../hashlib.py"]
    gone = ["scipy/stats/x.py", "numpy/lib/tests/x.py", "a.dist-info/RECORD", "PySide6/QtQml.abi3.so"]
    gone += ["PySide6/Qt/plugins/platforms/libqvnc.so", "../lib-dynload/readline.so", "../tkinter/x.py"]
    for name in kept + gone:
        (layout.site / name).parent.mkdir(parents=True, exist_ok=True)
        (layout.site / name).touch()
    prune.prune(layout)
    assert [name for name in kept + gone if (layout.site / name).exists()] == kept


@pytest.mark.parametrize("licence", ["MIT", "LGPL-3.0-only OR GPL-2.0-only"])
def test_notices_have_each_text(licence):
    text = notices.joined([notices.Notice("a 1.0", licence, ["Its own words", "Those of its parts"])])
    assert all(part in text for part in ("a 1.0", licence, "Its own words", "Those of its parts"))


@pytest.mark.parametrize(
    ("licence", "texts", "why"),
    [("GPL-3.0-only", ["Words"], "under the GPL"), ("MIT AND GPL-2.0", ["Words"], "GPL"), ("MIT", [], "no licence")],
)
def test_the_gpl_or_a_missing_text_stops_the_build(licence, texts, why):
    with pytest.raises(SystemExit, match=why):
        notices.joined([notices.Notice("a 1.0", licence, texts)])


def test_a_mac_is_told_of_the_launcher_and_the_files():
    listed = launchers.property_list()
    layout = Layout(SYSTEMS["macos"], Path())
    assert layout.window == Path("Gibbs GUI.app/Contents/MacOS") / listed["CFBundleExecutable"]
    declared = {
        kind["UTTypeIdentifier"]: kind["UTTypeTagSpecification"] for kind in listed["UTExportedTypeDeclarations"]
    }
    opened = [declared[kind["LSItemContentTypes"][0]] for kind in listed["CFBundleDocumentTypes"]]
    assert opened == [{"public.filename-extension": [extension]} for extension in ("gibbs", "lesson")]
