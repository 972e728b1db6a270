"""A conditional that the user typed, set out as a derived one is."""

from __future__ import annotations

from gibbs_core.algebra.printing import latex_name
from gibbs_core.derive.formulas import family_latex, family_text, given, typeset
from gibbs_core.derive.local import Local


def typed_text(local: Local) -> str:
    """The right side."""
    conditional = local.nodes.conditional
    if conditional.wording:
        return conditional.wording.text
    return family_text(conditional, local.printer(latex=False), local.graph.cells.arrays.keys())


def typed_latex(local: Local) -> tuple[str, ...]:
    conditional, wording = local.nodes.conditional, local.nodes.conditional.wording
    left = given(wording.node if wording else local.name, local.blanket_labels)
    if wording is None:
        return rf"{left} \sim", *family_latex(conditional, local.printer(), local.graph.cells.arrays.keys())
    if wording.node != local.name and local.blanket.size:
        left = rf"{latex_name(wording.node)} \mid \text{{rest}}"
    if not wording.arguments:
        return rf"p({left}) \propto", typeset(wording.formula)
    named = [rf"\text{{{name}}} = {typeset(e)}" for name, e in wording.arguments.items()]
    family = rf"{typeset(wording.formula)}\;\text{{with}}"
    return rf"{left} \sim", family, *(text + "," for text in named[:-1]), *named[-1:]
