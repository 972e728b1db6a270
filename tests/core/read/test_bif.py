import numpy as np
import pytest

from gibbs_core.errors import InputError
from gibbs_core.model.network import rebalanced
from gibbs_core.read.bif import read_bif, with_row
from gibbs_core.read.language import source_of_text
from gibbs_core.read.models import Source, open_source, save_source
from tests.networks import GATE, Generated, network

HEAD = """variable A { type discrete [ 2 ] { a1, a2 }; }
variable B { type discrete [ 3 ] { b1, b2, b3 }; }
variable C { type discrete [ 2 ] { yes, no }; }
probability ( A ) { table 0.5, 0.5; }
probability ( B ) { table 0.2, 0.3, 0.5; }
"""
YES = np.array([[0.1, 0.2, 0.3], [0.4, 0.5, 0.5]])
SPELLINGS = [
    "( C | A, B ) { (a2,b3) .5,.5; (a1,b1) .1,.9; (a2, b1) .4, .6; (a1,b2) .2,.8; (a1, b3) .3, .7; (a2, b2) .5, .5; }",
    "( C | A, B ) { table 0.1, 0.2, 0.3, 0.4, 0.5, 0.5,\n 0.9, 0.8, 0.7, 0.6, 0.5, 0.5 ; }",
    '( "C" "A" "B" ) { //3 variable(s)\n table 1e-1 .2 .3 .4 .5 .5 .9 .8 .7 .6 .5 .5; property x = "a; }" ; }',
    '(C|A B){default .5 .5; /* (a1 b1) 1 0; */ (a1 b1) .1 .9; ("a1", "b2") .2 .8; (a1 b3) .3 .7; (a2 b1) .4 /**/ .6}',
]


@pytest.mark.parametrize("table", SPELLINGS)
def test_every_spelling_gives_one_table_and_can_be_edited(table):
    text = f'network "n" {{ property url = http://x.org/it\'s; }}\n{HEAD}probability {table}\n// the end'
    node = read_bif(text).nodes[2]
    assert node.parents == ("A", "B")
    np.testing.assert_allclose(node.probabilities, np.stack([YES, 1 - YES], axis=-1))
    for row in ((0, 1), (1, 2)):
        wanted, edited = node.probabilities.copy(), with_row(text, "C", row, [0.75, 0.25])
        wanted[row] = 0.75, 0.25
        np.testing.assert_allclose(read_bif(edited).nodes[2].probabilities, wanted)
        assert edited.startswith(text[: text.index(table)])
        assert edited.endswith("// the end")


def test_names_and_states_are_free_text():
    states = ("<5", "12+", "0_5", "Asy/Patch", ">=7.5", "TRUE", "very low", "(1.5_3]")
    rows = " ".join(f"({state}) 1, 0;" for state in states)
    text = f"""variable exp {{ type discrete[8] {{{", ".join(states)}}}; property position = (1, 2); }}
        variable "light-on" {{ type discrete [2] {{ "a, b" "table" }}; }}
        probability (exp) {{ table {"0.125 " * 8}; }} probability ("light-on" | exp) {{ {rows} }}"""
    model = network(text, **{"light-on": "a, b"}).model
    assert [(v.name, v.labels) for v in model.labelled] == [("exp", states), ("light-on", ("a, b", "table"))]
    assert model.names == ("exp",)


def test_rounded_rows_are_rescaled():
    assert not read_bif(HEAD.replace("0.3,", "0.2999,") + "probability (C) {table 1, 0;}").notes
    found = read_bif(HEAD.replace("0.2, 0.3, 0.5", ".33 .33 .33") + "probability (C) {table 1, 0;}")
    np.testing.assert_allclose(found.nodes[1].probabilities, 1 / 3)
    assert "Line 5: In B, the table adds up to 0.99" in found.notes[0]


@pytest.mark.parametrize(
    ("ending", "line", "cause"),
    [
        ("", 3, "C has no table"),
        ("probability (C | A) {\n(a1) .5, .5;\n}", 6, r"C lacks the row \(a2\)"),
        ("probability (C | A) {\n(a1) .5, .5;\n(a2) .5, .4; }", 8, r"the row \(a2\) adds up to 0.9, not 1"),
        ("probability (C | A) {\n(a1) .5, .5;\n(a1) .5, .5; }", 8, r"the row \(a1\) twice"),
        ("probability (C | A) {\n(a1) .5, .5\n(a2) .5, .5; }", 7, "must end with ';'"),
        ("probability (C | A) {\n(a3) .5, .5; }", 7, "A has no state 'a3'"),
        ("probability (C | A) {\n(a1, b1) .5, .5; }", 7, "one state for each of A"),
        ("probability (C | A) {\ntable .1, .9, .3, .7; }", 7, "lists every probability of yes first"),
        ("probability (C) {\ntable 1.5, -.5; }", 7, "'1.5' is no probability"),
        ("probability (C) {\ntable nan, 1; }", 7, "'nan' is no probability"),
        ("probability (C) {\ntable .2, .3, .5; }", 7, "needs 2 probabilities, but has 3"),
        ("probability (C) {\ntable .5, .5;", 6, "no closing"),
        ("probability (C) { }", 6, "is empty"),
        ("probability (C | Z) { default 1, 0; }", 6, "no variable 'Z'"),
        ("probability (C | A, A) { default 1, 0; }", 6, "the parent A twice"),
        ("probability (C | C) { default 1, 0; }", 6, "cycle: C → C"),
        ("probability (A) { table 1, 0; }", 6, "two tables: here and on line 4"),
        ("variable A { type discrete [1] {x}; }", 6, "declared twice"),
        ("variable D { type discrete [3] {x, y}; }", 6, "should have 3 states"),
        ("variable D { type discrete [2] {x, x}; }", 6, "'x' twice"),
        ("variable D { type continuous; }", 6, "must be discrete"),
        ("variable D { }", 6, "has no states"),
        ("\nnode D { }", 7, "but found 'node D"),
    ],
)
def test_a_mistake_has_its_line_and_its_cause(ending, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read_bif(HEAD + ending)
    assert caught.value.place.line == line


def test_a_cycle_is_spelt_out():
    with pytest.raises(InputError, match="cycle: Storm → Late → Mood → Storm"):
        read_bif(GATE.replace("( Storm ) { table", "( Storm | Mood ) { default"))


def test_a_vast_table_is_refused_before_it_is_made():
    names = [f"v{k}" for k in range(15)]
    text = "".join(f"variable {name} {{ type discrete [9] {{a b c d e f g h i}}; }}" for name in names)
    with pytest.raises(InputError, match="too large"):
        read_bif(f"{text} probability ({' '.join(names)}) {{ default 1 0 0 0 0 0 0 0 0; }}")


@pytest.mark.parametrize(
    ("evidence", "cause"),
    [
        (
            {"Strike": "no", "Storm": "yes", "Mood": "good"},
            r"line 12.*Mood = good has probability 0 given Storm = yes\.",
        ),
        ({"storms": "yes"}, "Did you mean 'Storm'"),
        ({"Mood": "grim"}, "Its labels are good, fair and bad"),
        ({"Storm": "no", "Strike": "no", "Late": "no", "Mood": "bad"}, "nothing to sample"),
    ],
)
def test_bad_evidence_is_refused(evidence, cause):
    with pytest.raises(InputError, match=cause):
        network(GATE, **evidence)


def test_evidence_is_added_to_replaced_and_released():
    source = source_of_text(GATE).observing([("Mood", "bad"), ("Storm", "no")])
    assert source.observing([("Mood", "fair"), ("Storm", "")]).evidence == (("Mood", "fair"),)
    renamed = Source("net", "network", GATE.replace("bad", "grim"), evidence=source.evidence)
    assert renamed.without_stale_evidence().evidence == (("Storm", "no"),)
    with pytest.raises(InputError, match="Give a state for Late"):
        source.observing([("Late", "")])
    with pytest.raises(InputError, match="Only a network or a table"):
        open_source("pumps").observing([("alpha", "1")])


def test_the_text_is_saved_as_it_is(tmp_path):
    save_source(Source("net", "network", text := GATE.replace("Mood", "Humör")), tmp_path / "net.bif")
    assert (tmp_path / "net.bif").read_text("utf-8") == open_source(str(tmp_path / "net.bif")).text == text


def test_all_the_nodes_share_one_conditional():
    assert len(Generated.of(1, 100).target(range(0, 100, 7)).nodes) == 1


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        ([(0, 0.6)], [0.6, 0.15, 0.25]),
        ([(0, 0.6), (1, 0.3)], [0.6, 0.3, 0.1]),
        ([(0, 0.6), (1, 0.3), (2, 0.2)], [0.5, 0.3, 0.2]),
        ([(1, 0.3), (0, 1)], [1, 0, 0]),
        ([(0, 1), (0, 0.4)], [0.4, 0.3, 0.3]),
    ],
)
def test_typing_along_a_row_keeps_what_was_typed(typed, wanted):
    row = np.array([0.2, 0.3, 0.5])
    for count in range(len(typed)):
        row = rebalanced(row, typed[: count + 1])
    np.testing.assert_allclose(row, wanted)
