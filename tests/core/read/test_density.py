import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gibbs_core.errors import InputError
from gibbs_core.read.density import read_density
from gibbs_core.read.models import Source, open_source, save_source
from gibbs_core.target.target import Target
from tests.support import target_of

EXAMPLE = """# Comments start with a hash.
param n = 16                     # a spin box
param a = 2 in (0, inf)
var x in {0..n}
var y in (0, 1] start 0.9
let r = x + a - 1
density = choose(n, x) * y^r
    * (1 - y)^(n - x + 3)
"""


def test_the_whole_format():
    model = read_density(EXAMPLE)
    assert model.names == ("x", "y")
    assert [(p.name, p.default, p.domain.integer) for p in model.parameters] == [("n", 16, True), ("a", 2, False)]
    assert Target(model).survey.declared_start == {"y": 0.9}
    assert model.variables[1].domain.closed == (False, True)


@pytest.mark.parametrize("name", ["lambda", "θ", "gamma", "e", "pi", "import", "start", "x.1", "変数", "s", "rng"])
def test_any_word_is_a_name(name):
    target = target_of(f"var {name}; density = exp(-{name}^2)")
    assert target.nodes[0].conditional.family({}) == "normal"


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ("param sigma = 1; var x; density = exp(-x^2/sigam)", 3, 20, "Did you mean 'sigma'"),
        ("var x; density = exp(-2x^2)", 2, 17, "write '*'"),
        ("var x; var y; density = exp(-xy)", 3, 16, "'x*y'"),
        ("var x in (0, 1); density = x(1 - x)", 2, 11, "write 'x*(...)'"),
        ("var x; density = exp(-(x - 1)^2", 2, 14, "never closed"),
        ("var x; density = exp(-x^2))", 2, 20, "closes no bracket"),
        ("var x; density = epx(-x^2)", 2, 11, "Did you mean 'exp'"),
        ("var x; density = exp(-x^2) *", 2, 21, "ends too soon"),
        ("var x; density = exp(-0,5*x^2)", 2, 11, "1 argument"),
        ("var x; density = 1e999 * exp(-x^2)", 2, 11, "too large"),
        ("var x; density = 9^9^9^9 * exp(-x^2)", 2, 11, "too large"),
        ("var x; density = x * exp(-x^2)", 2, 11, "negative at x = −"),
        ("var x; density = exp(-x^2) * sqrt(x)", 2, 23, "undefined at x = −"),
        ("var x; log_density = log(x) - x^2", 2, 15, "undefined"),
        ("var x in (0, 1); density = (x > 2)", 2, 12, "zero everywhere"),
        ("var x; density = 0", 2, 11, "zero everywhere"),
        ("var x; density = exp(x^2)", 1, 5, "no finite integral"),
        ("var x; var y; density = exp(-x^2)", 2, 5, "no finite integral over y"),
        ("var x in {0..5}; density = 1/x", 2, 11, "infinite"),
        ("var x in (1, 0); density = 1", 1, 5, "empty"),
        ("var x; var x; density = 1", 2, 5, "already declared"),
        ("param a = -1 in (0, inf); var x; density = exp(-x^2)", 1, 7, "greater than 0"),
        ("param v = -1; var x; density = exp(-x^2/v)", 2, 5, "v = −1"),
        ("var x; densty = exp(-x^2)", 2, 1, "cannot begin with 'densty'"),
        ("var x; density = __import__('os')", 2, 22, "no meaning"),
        ("var x; density = exp(-|x|)", 2, 16, "abs("),
        ("var x; density = exp(-x^2); guess x ~ normal(0, 1)", 3, 18, "Name each argument"),
        ("var x; density = " + "(" * 500 + "x" + ")" * 500, 2, 61, "nest"),
        ("var x; density = x" + "^x" * 5000, 2, None, "nested"),
        (
            "var x; let a0 = x; " + "".join(f"let a{i + 1} = sin(a{i}) + cos(a{i}); " for i in range(60)),
            None,
            None,
            "parts",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_names_the_place_and_the_cause(text, line, column, words):
    with pytest.raises(InputError) as caught:
        target_of(text)
    assert words in str(caught.value)
    assert line in (None, caught.value.place.line)
    assert column in (None, caught.value.place.column)


PIECES = [
    *"xya()[]{}+-*/^<=,.!|#\n 019",
    "exp",
    "log",
    "choose",
    "var ",
    "param ",
    " in ",
    "..",
    "inf",
    "density=",
    "²",
]


@settings(max_examples=300)
@given(st.integers(0, len(EXAMPLE)), st.integers(0, 6), st.lists(st.sampled_from(PIECES) | st.characters(), max_size=4))
def test_damaged_text_is_a_model_or_a_placed_error(at, cut, pieces):
    try:
        assert Target(read_density(EXAMPLE[:at] + "".join(pieces) + EXAMPLE[at + cut :])).survey.valid_states.size
    except InputError as error:
        assert error.place.line >= 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(tmp_path, encoding):
    path = tmp_path / "model.DENSITY"
    path.write_bytes("var θ\r\ndensity = e^(−θ²)\r\n".encode(encoding))
    assert open_source(str(path)).read().names == ("θ",)


def test_saving_and_opening_gives_the_same_text(tmp_path):
    source = Source("m.density", "density", "var μ\ndensity = exp(-μ²)\n")
    save_source(source, tmp_path / "m.density")
    assert open_source(str(tmp_path / "m.density")) == source
