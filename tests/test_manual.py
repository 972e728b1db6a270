"""The manual's models and commands run, and print what it says they do."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from gibbs_gui.cli import main
from gibbs_resources import manual

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_commands(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    for name, content in re.findall(r'```text title="(.+?)"\n(.*?)```', text, re.S):
        Path(name).write_text(content, "utf-8")
    for block in re.findall(r"```console\n(.*?)```", text, re.S):
        for example in block.split("$ gibbs-gui ")[1:]:
            command, *shown = example.splitlines()
            status = main(shlex.split(command))
            printed = capsys.readouterr()
            assert status == any("is wrong" in line for line in shown), printed.err
            assert set(shown) <= set(printed.out.splitlines()), printed.out


def test_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "python.md").read_text("utf-8")
    examples = doctest.DocTestParser().get_doctest(
        "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.S)), {}, "", "", 0
    )
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert tried and not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert f"{target.name}#{anchor}" in [section.link for section in manual.sections(target.name)]


def test_the_contents_list_every_page():
    listed = {name for part in manual.contents().values() for name in part}
    assert listed | {manual.CONTENTS} == {page.name for page in PAGES[1:]}
