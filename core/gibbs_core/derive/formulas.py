"""A conditional in words and symbols, and its derivation as a textbook would set it out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gibbs_core.algebra.evaluate import Values
from gibbs_core.algebra.expr import ONE, ZERO, Expr, mul
from gibbs_core.algebra.printing import TextPrinter, latex_name, to_latex, to_text
from gibbs_core.derive import families
from gibbs_core.derive.conditional import Conditional
from gibbs_core.errors import listing
from gibbs_core.model.model import Model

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


def typeset(e: Expr, printer: TextPrinter = to_latex, least: int = 0) -> str:
    return printer.operand(e, least) if e.size <= MOST_TYPESET else _TOO_LONG


def typeset_factor(e: Expr) -> str:
    return typeset(e, least=2)


def listed_latex(names: Sequence[str]) -> str:
    shown = [latex_name(name) for name in names[:5]]
    return r",\, ".join(shown if len(names) <= 5 else [*shown[:2], r"\ldots", latex_name(names[-1])])


def given(name: str, blanket: Sequence[str]) -> str:
    """x | y, in LaTeX."""
    others = listed_latex(blanket) if len(blanket) <= 4 else r"\text{rest}"
    return latex_name(name) + (rf" \mid {others}" if others else "")


def family_text(conditional: Conditional, printer: TextPrinter = to_text) -> str:
    """Gamma(shape = 3, rate = y^2 + 4)."""
    assert conditional.match is not None
    family = conditional.match.family
    arguments = (
        f"{name} = {printer(e)}" for name, e in zip(family.arguments, conditional.match.arguments, strict=True)
    )
    low, high = printer(conditional.low), printer(conditional.high)
    limits = f" truncated to {{{low}..{high}}}" if family.integer else f" truncated to ({low}, {high})"
    return _moved(conditional, f"{family.title}({', '.join(arguments)})", printer) + limits * conditional.truncated


def family_latex(conditional: Conditional, printer: TextPrinter = to_latex) -> list[str]:
    """In pieces between which a line may break. A long one has a piece for each argument."""
    assert conditional.match is not None
    match = conditional.match
    title = rf"\mathrm{{{'N' if match.family is families.NORMAL else match.family.title}}}"
    arguments = [typeset(argument, printer) for argument in match.arguments]
    low, high = typeset(conditional.low, printer), typeset(conditional.high, printer)
    ends = rf"\{{{low}, \ldots, {high}\}}" if match.family.integer else printer.brackets(f"{low}, {high}")
    if sum(argument.size for argument in match.arguments) > 34 or len(title) > 22:
        pieces = [
            _moved(conditional, title, printer),
            *(rf"\text{{{name}}} = {text}" for name, text in zip(match.family.arguments, arguments, strict=True)),
        ]
    else:
        pieces = [_moved(conditional, title + printer.brackets(r",\; ".join(arguments)), printer)]
    return pieces + [rf"\text{{on}}\;{ends}"] * conditional.truncated


def as_text(model: Model, conditional: Conditional, values: Values) -> str:
    if conditional.holds(values):
        return family_text(conditional)
    if model.is_table:
        return f"Categorical(the table's cells at the current {listing(conditional.blanket)}, rescaled)"
    return f"proportional to {to_text.operand(mul(*(model.factors[i].shown for i in conditional.factors)), 1)}"


def as_latex(model: Model, conditional: Conditional, values: Values) -> list[str]:
    """The conditional, in pieces between which a line may break."""
    left = given(conditional.name, conditional.blanket)
    if conditional.holds(values):
        return [rf"{left} \sim", *family_latex(conditional)]
    if model.is_table:
        others = listed_latex(conditional.blanket)
        return [f"p({left}) =", rf"\frac{{{_joint(model)}}}{{{f'p({others})' if others else 1}}}"]
    return [rf"p({left}) \propto", *_remainder(model, conditional)]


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
        f"p({given(name, conditional.blanket)})",
        (_joint(model),) if model.is_table else _remainder(model, conditional),
        tuple(as_latex(model, conditional, values)) if named else (),
        remark,
    )


def _joint(model: Model) -> str:
    return f"p({listed_latex(model.names)})"


def _remainder(model: Model, conditional: Conditional) -> tuple[str, ...]:
    return tuple(typeset_factor(model.factors[i].shown) for i in conditional.factors) or ("1",)


def _moved(conditional: Conditional, text: str, printer: TextPrinter) -> str:
    """shift + scale × the family."""
    assert conditional.match is not None
    shift, scale = conditional.match.shift, conditional.match.scale
    if scale != ONE:
        text = printer.operand(scale, 2) + printer.times + text
    return text if shift == ZERO else f"{printer(shift)} + {text}"
