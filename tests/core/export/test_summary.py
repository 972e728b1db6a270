import csv

from gibbs_core.diagnose.figures import Figures
from gibbs_core.diagnose.quantities import Quantity
from gibbs_core.diagnose.report import Report
from gibbs_core.export.summary import as_latex, as_markdown, save_summary

FIGURES = Figures(-1 / 3, 0.5, 0.01, 2400.5, None, 1.001, (-1.0, -0.5, -0.25, 0.0, 0.75))
NAMES = ["=cmd()", "a|b*c\n<i>", r"[μ_1] 5% & \input{x}"]
REPORT = Report([Quantity(name, None) for name in NAMES], [FIGURES] * 3, None, 1000)


def test_csv_has_every_digit(tmp_path):
    save_summary(REPORT, tmp_path / "s.csv")
    with (tmp_path / "s.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ["'=cmd()", *NAMES[1:]]
    assert (float(rows[0]["mean"]), rows[0]["q2.5"], rows[0]["ess_tail"]) == (-1 / 3, "-1.0", "")


def test_markdown_keeps_names_as_text():
    lines = as_markdown(REPORT).splitlines()
    assert lines[3].startswith(r"| a\|b\*c \<i\> | −0.3333 |")
    assert [line.replace(r"\|", "").count("|") for line in lines] == [11] * 5


def test_latex_keeps_names_as_text():
    text = as_latex(REPORT)
    assert r"{[}$\mu$\_1] 5\% \& \textbackslash{}input\{x\} & $-$0.3333 &" in text
    assert text.isascii()
