"""`gibbs-gui explain`."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import asdict

from gibbs_core.errors import listing
from gibbs_core.summarise.explain import explain
from gibbs_core.target.guesses import check_guesses
from gibbs_gui.cli.output import say, say_json
from gibbs_gui.cli.target import target_of, work_of


def main(options: Namespace) -> int:
    target = target_of(work_of(options)[1])
    checks = check_guesses(target)
    explained = explain(target)
    if options.json:
        guesses = {check.variable: {"right": check.right, "why": check.why} for check in checks}
        say_json({"conditionals": {name: asdict(entry) for name, entry in explained.items()}, "guesses": guesses})
    else:
        for name, entry in explained.items():
            say(f"{name}{' | ' * bool(entry.depends_on)}{', '.join(entry.depends_on)} ~ {entry.formula}")
            family = entry.family or "no named family, so it is slice-sampled"
            say(f"    {family}; depends on {listing(entry.depends_on) or 'no other variable'}")
        for check in checks:
            say(f"\nYour guess for {check.variable} is {'right' if check.right else 'wrong'}. {check.why}")
    return int(not all(check.right for check in checks))
