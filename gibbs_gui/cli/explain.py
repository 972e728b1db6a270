"""`gibbs-gui explain`."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from gibbs_core.derive.board.lines import aligned
from gibbs_core.errors import listing
from gibbs_core.setup import target_of
from gibbs_core.summarise.derivation import Page
from gibbs_core.summarise.explain import explain
from gibbs_core.summarise.homework import HIDDEN, hint, is_homework
from gibbs_core.target.alone.target import TypedTarget
from gibbs_core.target.guesses import check_guesses
from gibbs_core.target.target import Target
from gibbs_core.updates.schemes import updates_of
from gibbs_gui.cli.compatibility import compatibility_of
from gibbs_gui.cli.output import note, plain, say, say_json
from gibbs_gui.cli.request import read_options
from gibbs_gui.cli.transitions import transitions_of, transitions_text


class Explanation(dict[str, Any]):
    """The dictionary of `explain --json`. It prints as the command does without that option."""

    @classmethod
    def of(cls, target: Target, homework: bool, transitions: bool, guessed: bool) -> Explanation:
        """The matrix comes first, since a model that has none is refused quickly."""
        matrix = {"transitions": transitions_of(target, guessed, homework)} if transitions else {}
        found = cls(conditionals={}, guesses={}, derivations={})
        for check in check_guesses(target):
            found["guesses"][check.variable] = {"right": check.right, "why": hint(check) if homework else check.why}
        for name, entry in explain(target).items():
            family, formula = (HIDDEN, HIDDEN) if homework else (entry.family, entry.formula)
            found["conditionals"][name] = {"family": family, "formula": formula, "depends_on": list(entry.depends_on)}
            found["derivations"][name] = [] if homework else [_fields(page) for page in entry.pages]
        found["updates"] = {} if homework else updates_of(target)
        if isinstance(target, TypedTarget):
            found |= {"compatible": target.compatibility.compatible, "compatibility": compatibility_of(target)}
        found |= matrix
        return found

    def __repr__(self) -> str:
        blocks = []
        for name, entry in self["conditionals"].items():
            blanket = f"depends on {listing(entry['depends_on']) or 'no other variable'}"
            if entry["family"] == HIDDEN:
                blocks.append(f"{name} {blanket}. Its conditional is hidden.")
            for page in self["derivations"][name]:
                given = [f"other {own}" if own == name.partition("[")[0] else own for own in page["given"]]
                left = f"{page['node']} | {', '.join(given)}" if given else page["node"]
                if len(self["derivations"][name]) > 1:
                    blanket = f"depends on {listing(given) or 'no other variable'}"
                family = entry["family"] or "slice-sampled"
                lines = [
                    f"{left} ~ {page['formula']}",
                    f"    {'; '.join(filter(None, [page['for'], family, blanket]))}",
                ]
                for step in (*page["steps"], *page["marginal"]):
                    lines += [f"    {step['note']}"] if step["note"] else []
                    lines += [f"        {step['text']}"] if step["text"] else []
                blocks.append("\n".join(lines))
        if self["updates"]:
            lines = [f"    {name}: {', '.join(titles)}" for name, titles in self["updates"].items()]
            blocks.append("\n".join(["Updates under the default scheme:", *lines]))
        for name, check in self["guesses"].items():
            blocks.append(f"Your guess for {name} is {'right' if check['right'] else 'wrong'}. {check['why']}")
        if "compatibility" in self:
            blocks.append(self["compatibility"]["text"])
        if "transitions" in self:
            blocks.append(transitions_text(self["transitions"]))
        return plain("\n\n".join(blocks))


def _fields(page: Page) -> dict[str, Any]:
    steps = [{"note": line.note, "text": line.text} for line in (*page.working, *page.definitions)]
    return {
        "node": page.node,
        "for": page.which and f"for {page.which}",
        "given": list(page.given),
        "formula": page.formula,
        "steps": steps + ([{"note": page.remark, "text": ""}] if page.remark else []),
        "marginal": [{"note": line.note, "text": line.text} for line in page.marginal],
        "latex": aligned(page.lines),
    }


def main(options: Namespace) -> int:
    work, request, _ = read_options(options)
    homework = is_homework(work.view, getattr(options, "homework", None))
    target = target_of(request.applied_to(work), note=note)
    found = Explanation.of(target, homework, getattr(options, "transitions", False), work.guessed)
    if options.json:
        say_json(found)
    else:
        say(repr(found))
    return int(found.get("compatible") is False or not all(check["right"] for check in found["guesses"].values()))
