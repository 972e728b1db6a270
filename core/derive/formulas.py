"""A conditional in words and symbols, and its derivation as a textbook would set it out."""

from __future__ import annotations

from dataclasses import dataclass

from core.algebra.evaluate import Values
from core.algebra.expr import ONE, ZERO, Expr, mul
from core.algebra.printing import TextPrinter, latex_name, to_latex, to_text
from core.derive import families
from core.derive.conditional import Conditional
from core.errors import listing
from core.model.model import Model

MOST_TYPESET = 250  # parts of an expression; a longer one is unreadable, and slow to typeset
_TOO_LONG = r"\cdots"


@dataclass(frozen=True)
class Derivation:
    """`factors` is the joint, each piece in LaTeX with whether it mentions the variable."""

    variable: str
    joint: str
    factors: tuple[tuple[str, bool], ...]
    conditional: str
    remainder: tuple[str, ...]
    result: tuple[str, ...]
    remark: str

    def latex(self) -> str:
        greyed = (text if kept else rf"{{\color{{gray}} {text}}}" for text, kept in self.factors)
        lines = [
            rf"{self.joint} &\propto " + r" \, ".join(greyed),
            rf"{self.conditional} &\propto " + r" \, ".join(self.remainder),
            " ".join(self.result).replace(r"\sim", r"&\sim", 1),
        ]
        return "\\begin{aligned}\n" + " \\\\\n".join(filter(None, lines)) + "\n\\end{aligned}"


def typeset(e: Expr) -> str:
    return to_latex(e) if e.size <= MOST_TYPESET else _TOO_LONG


def typeset_factor(e: Expr) -> str:
    return to_latex.operand(e, 2) if e.size <= MOST_TYPESET else _TOO_LONG


def given(conditional: Conditional) -> str:
    """x | y, in LaTeX."""
    others = r",\, ".join(map(latex_name, conditional.blanket)) if len(conditional.blanket) <= 5 else r"\text{rest}"
    return latex_name(conditional.name) + (rf" \mid {others}" if others else "")


def as_text(model: Model, conditional: Conditional, values: Values) -> str:
    """Gamma(shape = 3, rate = y^2 + 4)."""
    match = conditional.match
    if match and conditional.holds(values):
        arguments = zip(match.family.arguments, match.arguments, strict=True)
        text = f"{match.family.title}({', '.join(f'{name} = {to_text(e)}' for name, e in arguments)})"
        limits = f" truncated to ({to_text(conditional.low)}, {to_text(conditional.high)})"
        return _moved(conditional, text, to_text) + limits * conditional.truncated
    if model.is_table:
        return f"Categorical(the table's cells at the current {listing(conditional.blanket)}, rescaled)"
    return f"proportional to {to_text(mul(*(model.factors[i].shown for i in conditional.factors)))}"


def as_latex(model: Model, conditional: Conditional, values: Values) -> list[str]:
    """The conditional, in pieces between which a line may break."""
    match = conditional.match
    if match and conditional.holds(values):
        title = "N" if match.family is families.NORMAL else match.family.title
        inside = r",\; ".join(map(typeset, match.arguments))
        text = _moved(conditional, rf"\mathrm{{{title}}}{to_latex.brackets(inside)}", to_latex)
        limits = rf"\text{{on}}\;{to_latex.brackets(f'{typeset(conditional.low)}, {typeset(conditional.high)}')}"
        return [rf"{given(conditional)} \sim", text, *[limits] * conditional.truncated]
    if model.is_table:
        others = r",\, ".join(map(latex_name, conditional.blanket))
        return [
            rf"p({given(conditional)}) =",
            rf"\frac{{{_joint(model)}}}{{{f'p({others})' if others else 1}}}",
        ]
    return [rf"p({given(conditional)}) \propto", *_remainder(model, conditional)]


def derivation(model: Model, conditional: Conditional, values: Values) -> Derivation:
    name, family = conditional.name, conditional.family(values)
    factors = tuple((typeset_factor(f.shown), i in conditional.factors) for i, f in enumerate(model.factors))
    named = conditional.match is not None and conditional.holds(values)
    if conditional.match and named:
        arguments = listing(conditional.match.family.arguments)
        remark = f"As a function of {name}, that matches the {family} family. Read off its {arguments}."
    elif family:
        remark = f"{name} has finitely many values. Work this out at each, and rescale so that they add up to 1."
    else:
        remark = f"That matches no named family, so {name} is drawn by slice sampling, which needs only this formula."
    if model.is_table:
        factors = ((r"\text{the table}", True),)
    return Derivation(
        name,
        _joint(model),
        factors,
        f"p({given(conditional)})",
        (_joint(model),) if model.is_table else _remainder(model, conditional),
        tuple(as_latex(model, conditional, values)) if named else (),
        remark,
    )


def _joint(model: Model) -> str:
    names = [latex_name(name) for name in model.names]
    return "p(" + r",\, ".join(names if len(names) <= 6 else [*names[:2], r"\ldots", names[-1]]) + ")"


def _remainder(model: Model, conditional: Conditional) -> tuple[str, ...]:
    return tuple(typeset_factor(model.factors[i].shown) for i in conditional.factors) or ("1",)


def _moved(conditional: Conditional, text: str, printer: TextPrinter) -> str:
    """shift + scale × the family."""
    assert conditional.match is not None
    shift, scale = conditional.match.shift, conditional.match.scale
    if scale != ONE:
        text = printer.operand(scale, 2) + printer.times + text
    return text if shift == ZERO else f"{printer(shift)} + {text}"
