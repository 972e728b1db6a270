"""`gibbs-gui explain`."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from gibbs_core.errors import listing
from gibbs_core.setup import target_of
from gibbs_core.summarise.explain import explain
from gibbs_core.target.guesses import check_guesses
from gibbs_core.target.target import Target
from gibbs_gui.cli.output import note, plain, say, say_json
from gibbs_gui.cli.request import read_options


class Explanation(dict[str, dict[str, Any]]):
    """The `conditionals` and `guesses` of `explain --json`. It prints as the command does without that option."""

    @classmethod
    def of(cls, target: Target) -> Explanation:
        guesses = {check.variable: {"right": check.right, "why": check.why} for check in check_guesses(target)}
        conditionals = {
            name: {**asdict(entry), "depends_on": list(entry.depends_on)} for name, entry in explain(target).items()
        }
        return cls(conditionals=conditionals, guesses=guesses)

    def __repr__(self) -> str:
        lines = []
        for name, entry in self["conditionals"].items():
            given, family = entry["depends_on"], entry["family"] or "no named family, so it is slice-sampled"
            lines += [
                f"{name} | {', '.join(given)} ~ {entry['formula']}" if given else f"{name} ~ {entry['formula']}",
                f"    {family}; depends on {listing(given) or 'no other variable'}",
            ]
        for name, check in self["guesses"].items():
            lines.append(f"\nYour guess for {name} is {'right' if check['right'] else 'wrong'}. {check['why']}")
        return plain("\n".join(lines))


def main(options: Namespace) -> int:
    work, request, _ = read_options(options)
    found = Explanation.of(target_of(request.applied_to(work), note=note))
    if options.json:
        say_json(found)
    else:
        say(repr(found))
    return int(not all(check["right"] for check in found["guesses"].values()))
