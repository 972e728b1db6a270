"""Breaking a printer's LaTeX into fragments that each fit a narrow line."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

Fits = Callable[[str], bool]

_TOKEN = re.compile(r" [-+] |(?<== )|\\, |\\(?:left|right)(?:\\[{}]|[^a-zA-Z\\])|\\[a-zA-Z]+|\\.|.", re.DOTALL)
_OPENING, _CLOSING = ("(", "[", r"\{"), (")", "]", r"\}")
_BOXED = re.compile(r"\\frac(?=\{)|\\sqrt(?=\{)|(?<![a-zA-Z])e\^(?=\{)")


def fragments(latex: str, fits: Fits) -> Iterator[str]:
    """It breaks between terms and factors, in the outermost brackets first. What cannot be broken is left whole."""
    if fits(latex):
        yield latex
        return
    latex = _unboxed(latex, fits)
    cuts, pairs = _structure(latex)
    outermost = [at for at, depth in cuts.items() if depth == min(cuts.values()) and 0 < at < len(latex)]
    if not outermost:
        yield latex
        return
    letters = list(latex)
    for left, right in pairs:  # brackets that are parted cannot stretch
        if any(left < at <= right for at in outermost):
            letters[left : left + 5], letters[right : right + 6] = [""] * 5, [""] * 6
    for begin, end in pairwise([0, *outermost, len(latex)]):
        if part := "".join(letters[begin:end]).removeprefix(r"\, ").strip():
            yield from fragments(re.sub(r"^([-+]) ", r"\1\\; ", part), fits)


def _structure(latex: str) -> tuple[dict[int, int], list[tuple[int, int]]]:
    """Outside all braces: the places to cut, each with how deep it lies, and those of each \\left and its \\right."""
    cuts, pairs, lefts, braces, depth = {}, [], [], 0, 0
    for found in _TOKEN.finditer(latex):
        token, at = found[0], found.start()
        braces += (token == "{") - (token == "}")
        if braces:
            continue
        if token in (" + ", " - ", r"\, ", "") and 0 < at < len(latex):
            # A comma binds less than a sum, and a sum less than a product.
            cuts[at] = 3 * depth + (0 if not token or latex[at - 1] == "," else 2 if token == r"\, " else 1)
        elif re.match(r"\\left\W", token):
            lefts.append(at)
        elif re.match(r"\\right\W", token) and lefts:
            pairs.append((lefts.pop(), at))
        depth += token.endswith(_OPENING) - token.endswith(_CLOSING)
    return cuts, pairs


def _unboxed(latex: str, fits: Fits) -> str:
    """A fraction, a root or a power of e that is too wide by itself is written along the line."""
    at = 0
    while found := _BOXED.search(latex, at):
        before, at = latex[: found.start()], found.end()
        first, end = _group(latex, at)
        second, end = _group(latex, end) if found[0] == r"\frac" else ("", end)
        if before.count("{") > before.count("}") or fits(latex[found.start() : end]):
            continue
        if found[0] == r"\frac":
            inline = rf"[{first}]\, / [{second}]"
            inline = f"({inline})" if latex.startswith((r"\,", "^"), end) else inline
        else:
            inline = rf"\exp({first})" if found[0] == "e^" else f"({first})^{{1/2}}"
        latex, at = before + inline + latex[end:], found.start()
    return latex


def _group(latex: str, at: int) -> tuple[str, int]:
    """What is in the braces that open here, and where they end."""
    depth = 0
    for found in _TOKEN.finditer(latex, at):
        depth += (found[0] == "{") - (found[0] == "}")
        if not depth:
            return latex[at + 1 : found.start()], found.end()
    return latex[at:], len(latex)
