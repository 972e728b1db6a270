"""The summary table as CSV, Markdown or LaTeX. A name is never taken for a formula or for markup."""

from __future__ import annotations

import re
from pathlib import Path

from gibbs_core.atomic import replacing
from gibbs_core.diagnose.figures import LEVELS
from gibbs_core.diagnose.report import Report
from gibbs_core.diagnose.table import HEADINGS
from gibbs_core.errors import InputError
from gibbs_core.read.cells import as_text, join_cells

_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho σsigma τtau "
    "υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega"
)
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{word[0]: f"$\\{word[1:]}$" for word in _GREEK.split()},
        **{sign: f"${sign}$" for sign in "<>|"},
        **{sign: f"{{{sign}}}" for sign in "[*-`"},  # which would join the row's end before them, or a ligature
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "−": "$-$",
        "–": "--",
    }
)


def save_summary(report: Report, path: Path) -> None:
    """Every digit, and an empty cell for what is not defined."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"Cannot write {path}: its name must end in .csv.")
    rows = [["name", "mean", "sd", "mcse", *(f"q{100 * level:g}" for level in LEVELS), "ess_bulk", "ess_tail", "rhat"]]
    gaps = any(f.undefined for f in report.figures)
    rows[0] += ["undefined"] if gaps else []
    for quantity, f in zip(report.quantities, report.figures, strict=True):
        numbers = f.mean, f.sd, f.mcse, *(f.quantiles or [None] * len(LEVELS)), f.ess_bulk, f.ess_tail, f.rhat
        rows.append([as_text(quantity.name), *("" if x is None else repr(float(x)) for x in numbers)])
        rows[-1] += [repr(f.undefined)] if gaps else []
    with replacing(path) as partial:
        partial.write_text(join_cells(rows), "utf-8", newline="")


def as_markdown(report: Report) -> str:
    head, *body = ([re.sub(r"[\\`*_\[\]<>|&~$^@]", r"\\\g<0>", cell) for cell in row] for row in _rows(report))
    rule = [":--", *["--:"] * (len(head) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))


def as_latex(report: Report) -> str:
    """Needs no package."""
    head, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in _rows(report))
    begin = rf"\begin{{tabular}}{{l{'r' * (len(HEADINGS) - 1)}}}"
    return "\n".join([begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""])


def _rows(report: Report) -> list[list[str]]:
    rows = [HEADINGS, *report.rows()]
    return [[" ".join(cell.split()) for cell in row] for row in rows]
