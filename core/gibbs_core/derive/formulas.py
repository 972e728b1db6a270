"""A family with its arguments, as text and as LaTeX."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set

from gibbs_core.algebra.expr import MINUS_ONE, ONE, ZERO, Expr
from gibbs_core.algebra.printing import PRODUCT, TextPrinter, latex_name, to_latex
from gibbs_core.derive import families
from gibbs_core.derive.conditional import Conditional

MOST_TYPESET = 400  # parts of an expression; a longer one is unreadable, and slow to typeset
NEW_LINE = r"\\"  # a piece that ends a line of a card
_MOST_IN_BRACKETS = 38
# Other names for arguments, where the model has taken the usual one. A guess may use any of these.
_SYNONYMS: dict[tuple[str, ...], list[tuple[str, ...]]] = {
    ("a", "b"): [("alpha", "beta"), ("shape1", "shape2")],
    ("n", "p"): [("size", "p"), ("n", "prob"), ("size", "prob"), ("trials", "p"), ("trials", "prob")],
    ("size", "p"): [("size", "prob"), ("r", "p"), ("r", "prob")],
    ("lower", "upper"): [("min", "max")],
}
_SHORT = {"Normal": "N", "MultivariateNormal": "N"}


def typeset(e: Expr, printer: TextPrinter = to_latex, least: int = 0) -> str:
    return printer.operand(e, least) if e.size <= MOST_TYPESET else r"\cdots"


def listed_latex(names: Sequence[str]) -> str:
    shown = [latex_name(name) for name in names[:5]]
    return ", ".join(shown if len(names) <= 5 else [*shown[:2], r"\ldots", latex_name(names[-1])])


def given(name: str, blanket: Sequence[str]) -> str:
    """x | y, in LaTeX."""
    others = listed_latex(blanket) if len(blanket) <= 4 else r"\text{rest}"
    return latex_name(name) + (rf" \mid {others}" if others else "")


def argument_names(usual: Sequence[str], taken: Set[str]) -> Sequence[str]:
    """None of them is one of the model's own names."""
    free = (names for names in (usual, *_SYNONYMS.get(tuple(usual), ())) if taken.isdisjoint(names))
    return next(free, [f"{name} parameter" if name in taken else name for name in usual])


def called_text(title: str, arguments: Mapping[str, Expr], printer: TextPrinter, taken: Set[str]) -> str:
    pairs = zip(argument_names(list(arguments), taken), arguments.values(), strict=True)
    return f"{title}({', '.join(f'{name} = {printer(e)}' for name, e in pairs)})"


def called_latex(title: str, arguments: Mapping[str, Expr], printer: TextPrinter, taken: Set[str]) -> list[str]:
    """In pieces between which a line may break. A long one has a piece for each argument, under its name."""
    texts = [typeset(e, printer) for e in arguments.values()]
    if len(texts) == 1 or sum(e.size for e in arguments.values()) + len(_SHORT.get(title, title)) <= _MOST_IN_BRACKETS:
        return [rf"\mathrm{{{_SHORT.get(title, title)}}}" + printer.brackets(r",\, ".join(texts))]
    named = [
        rf"\text{{{name}}} = {text}" for name, text in zip(argument_names(list(arguments), taken), texts, strict=True)
    ]
    return [rf"\mathrm{{{title}}}\;\text{{with}}", *(text + "," for text in named[:-1]), named[-1]]


def family_text(conditional: Conditional, printer: TextPrinter, taken: Set[str]) -> str:
    """Gamma(shape = 3, rate = y^2 + 4)."""
    (title, arguments), low, high = _parts(conditional), printer(conditional.low), printer(conditional.high)
    text = called_text(title.removeprefix("Root"), arguments, printer, taken)
    text = _moved(conditional, f"sqrt({text})" if title.startswith("Root") else text, printer)
    ends = f"{{{low}..{high}}}" if conditional.variable.domain.integer else f"({low}, {high})"
    return f"{text} truncated to {ends}" if conditional.truncated else text


def family_latex(conditional: Conditional, printer: TextPrinter, taken: Set[str]) -> list[str]:
    (title, arguments), low, high = (
        _parts(conditional),
        typeset(conditional.low, printer),
        typeset(conditional.high, printer),
    )
    first, *rest = called_latex(title.removeprefix("Root"), arguments, printer, taken)
    root = [r"\text{the square root of}"] if title.startswith("Root") else []
    ends = (
        rf"\{{{low}, \ldots, {high}\}}" if conditional.variable.domain.integer else printer.brackets(f"{low}, {high}")
    )
    limits = [rf"\text{{truncated to}}\;{ends}"] if conditional.truncated else []
    return [*root, _moved(conditional, first, printer), *rest, *limits]


def _parts(conditional: Conditional) -> tuple[str, dict[str, Expr]]:
    assert conditional.match is not None
    family: families.Family = conditional.match.family
    return family.title, dict(zip(family.arguments, conditional.match.arguments, strict=True))


def _moved(conditional: Conditional, text: str, printer: TextPrinter) -> str:
    """shift + scale × the family."""
    assert conditional.match is not None
    shift, scale = conditional.match.shift, conditional.match.scale
    if scale == MINUS_ONE:
        return f"-{text}" if shift == ZERO else f"{printer(shift)} - {text}"
    if scale != ONE:
        text = printer.operand(scale, PRODUCT) + printer.times + text
    return text if shift == ZERO else f"{printer(shift)} + {text}"
