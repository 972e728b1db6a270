import numpy as np
import openpyxl
import pytest

from gibbs_core.errors import InputError
from gibbs_core.exact.solve import solve
from gibbs_core.read.cells import read_cells, split_cells
from gibbs_core.read.formula import formula_of
from gibbs_core.read.models import Source, open_source, save_source
from gibbs_core.read.table import read_table
from gibbs_core.target.target import Target

CELLS = np.array([[0.25, 0.15], [0.10, 0.35], [0.10, 0.05]])
PLAIN = "vaccine/sex,male,female\nAZ,0.25,0.15\nBNT,0.10,0.35\nMVC,0.10,0.05\n"
TOTALS = "vaccine/sex,male,female,Total\nAZ,0.25,0.15,0.40\nBNT,0.10,0.35,0.45\nMVC,0.10,0.05,0.15\n,0.45,0.55,1.00\n"
LONG = "vaccine,sex,Count\nAZ,male,50\nAZ,female,30\nBNT,male,20\nBNT,female,70\nMVC,male,20\nMVC,female,10\n"


def assert_vaccines(table):
    assert table.names == ("vaccine", "sex")
    assert table.labels == (("AZ", "BNT", "MVC"), ("male", "female"))
    np.testing.assert_allclose(table.weights / table.weights.sum(), CELLS)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        TOTALS,
        TOTALS.replace("Total", "P(V=v)").replace("\n,0.45", "\nP(S=s),0.45"),
        LONG,
        "".join(f"{n},{vaccine},{sex}\n" for vaccine, sex, n in (line.split(",") for line in LONG.split())),
        LONG + "total,,200\n",
        "Doses by sex;;\n;;\n" + PLAIN.replace(",", ";").replace(".", ",") + ";;\n",
        "Doses, by sex\n\n" + PLAIN + "\nSource: made up\n",
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " "),
        "".join(f",{line}\n" for line in PLAIN.split()),
        "vaccine\\sex,male,female\nAZ,25%,15%\nBNT,10 %,35%\nMVC,10%,5%\n",
        'vaccine/sex,male,female\nAZ,"2,500","1,500"\nBNT,"1,000.0","3,500"\nMVC,"1,000",500\n',
        "vaccine/sex,male,female\nAZ,1/4,3/20\nBNT,1/10,7/20\nMVC,1/10,1/20\n",
        PLAIN.translate(str.maketrans("0123456789.", "０１２３４５６７８９．")),
    ],
)
def test_every_form_gives_the_same_table(text):
    assert_vaccines(read_table(split_cells(text)))


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Doses"], [], ["vaccine/sex", "male", "female"], ["AZ", 25, 15], ["BNT", 10, 35], ["MVC", 10, 5]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert_vaccines(read_table(read_cells(tmp_path / "t.xlsx")))
    (tmp_path / "t.xlsx").write_bytes(b"not a workbook")
    with pytest.raises(InputError, match="not a workbook"):
        read_cells(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("utf-8", ("男性", "女性")),
        ("utf-16", ("男性", "女性")),
        ("cp1251", ("мужчины", "женщины")),
        ("cp1252", ("männlich", "weiblich")),
    ],
)
def test_labels_in_any_script(tmp_path, encoding, labels):
    (tmp_path / "t.csv").write_bytes(PLAIN.replace("female", labels[1]).replace("male", labels[0]).encode(encoding))
    assert read_table(read_cells(tmp_path / "t.csv")).labels[1] == labels


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TOTALS.replace("0.35", "0.53"), "row BNT add up to 0.63"),
        (TOTALS.replace(",0.55,", ",0.65,"), "column female"),
        (PLAIN.replace("0.35", "-0.35"), "row BNT, column female is -0.35"),
        (PLAIN.replace("0.35", "lots"), "row BNT, column female is 'lots'"),
        (PLAIN.replace("BNT", ""), "Row 3 has no label for vaccine"),
        (PLAIN.replace("0.35", ""), "row BNT, column female is empty"),
        (PLAIN.replace("MVC", "AZ"), "'AZ' twice"),
        (TOTALS.replace("Total", "both").replace("\n,0.45", "\nany,0.45"), "equal the sums"),
        (LONG.replace("\n", ",remark\n"), "must be the last"),
        (LONG.replace("MVC,male", "MVC,male."), "both 'male' and 'male.'"),
        (LONG + "AZ,male,1\n", "repeats row 2"),
        (LONG.replace("MVC,male", "MVC,Male"), "both 'male' and 'Male'"),
        ('a/b,c,d\ne,"1,234",500\nf,7,8\n', "count or a decimal"),
        ("a/b,c,d\ne,0,0\nf,0,0\n", "Every cell is zero"),
        ("just some words\n", "No table"),
    ],
)
def test_bad_tables(text, words):
    with pytest.raises(InputError, match=words):
        read_table(split_cells(text))


def test_a_saved_label_is_never_a_formula(tmp_path):
    source = Source("t.csv", "table", "a/b\t=1+1\tc\nd\t1\t2\ne\t3\t4\n")
    save_source(source, tmp_path / "t.csv")
    assert ",'=1+1," in (tmp_path / "t.csv").read_text()
    assert open_source(str(tmp_path / "t.csv")) == source


def test_probabilities_that_do_not_add_up_are_pointed_out():
    assert Source("t", "table", PLAIN.replace(",", "\t")).read().notes == ()
    assert "observations" in Source("t", "table", "x\ty\n1\t2.5\n2\t3.1").read().notes[0]
    assert "add up to 1.65" in Source("t", "table", PLAIN.replace("0.25", "0.9").replace(",", "\t")).read().notes[0]


def test_labels_that_are_numbers_can_be_averaged():
    target = Target(Source("t", "table", "x/y\t1\t2\n10\t0.1\t0.2\n20\t0.3\t0.4").read())
    assert [
        solve(target).expectation(formula_of(f, target.model).written) for f in ("x*y", "x == 10")
    ] == pytest.approx([27, 0.3])
