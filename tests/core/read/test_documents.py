"""Ranges, pasted text, files that hold a model with its data, and saved work that was read by older rules."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from gibbs_core.errors import InputError, Place
from gibbs_core.read import parsers
from gibbs_core.read.attachments import Attachment, data_from, inits_from
from gibbs_core.read.data import from_python
from gibbs_core.read.formula import formula_of
from gibbs_core.read.models import Source, open_source

Y = {"old": 4, "new": 2, "y": [10, 10, 1, 1, 1, 1]}
LIST = "list(old = 4, new = 2, y = c(10, 10, 1, 1, 1, 1))"
BOTH = "model {\n for (i in 1 : old + new) { y[i] ~ dnorm(mu, 1) }\n mu ~ dnorm(0, 1)\n}\n"
MEAN = "model {\n for (i in 1:n) { y[i] ~ dnorm(mu, 1) }\n mu ~ dnorm(0, 1)\n}\n"


def source(text, **data):
    return Source("m.bug", "bugs", text, (Attachment.of(from_python(data)),) if data else ())


def observed(model):
    cells = model.graph.cells
    return cells.value[: cells.size][model.graph.observed].tolist()


def value(model, name):
    cells = model.graph.cells
    return cells.value[cells.arrays[name].addresses].tolist()


def starts(model):
    return [{name: array.tolist() for name, array in inits.items()} for inits in model.inits]


def refusal(source):
    with pytest.raises(InputError) as caught:
        source.read()
    return caught.value


def as_format_1(source):
    fields = json.loads(json.dumps(asdict(source)))
    data = [{key: file[key] for key in ("name", "content", "notes")} for file in fields["data"]]
    return Source.from_dict({"name": source.name, "kind": source.kind, "text": source.text, "data": data, "inits": []})


def test_a_range_with_two_valid_readings_and_no_sign_is_refused():
    error = refusal(source(BOTH, **Y))
    assert "(1 : old) + new in JAGS, but 1:(old + new) in WinBUGS" in error.cause
    assert error.place == Place(2, 12, 13)


@pytest.mark.parametrize(
    ("text", "data", "sign"),
    [
        (BOTH.replace("dnorm(0, 1)", "dflat()"), Y, "dflat()"),
        (BOTH.replace("dnorm(0, 1)", "dnorm(0, 1) C(0, )"), Y, "C(,)"),
        (BOTH + LIST, {}, "WinBUGS's form"),
        (BOTH + "y[]\n10\n10\n1\n1\n1\n1\nEND", {"old": 4, "new": 2}, "WinBUGS's form"),
    ],
)
def test_a_sign_of_winbugs_decides(text, data, sign):
    model = source(text, **data).read()
    assert observed(model) == Y["y"]
    assert "read as 1:(old + new)" in model.notes[0]
    assert sign in model.notes[0]


def test_only_a_list_that_r_did_not_write_is_a_sign(tmp_path):
    def with_file(text):
        (tmp_path / "d.txt").write_text(text)
        return replace(source(BOTH), data=data_from(tmp_path / "d.txt"))

    assert observed(with_file(LIST).read()) == Y["y"]
    for text in (LIST.replace("4", "4L"), f"d <- {LIST}"):
        assert "Write the brackets" in refusal(with_file(text)).cause


@pytest.mark.parametrize(
    ("index", "total", "reading"),
    [
        ("1:n-1", 1 + 2 + 4, "WinBUGS"),
        ("n-1:n", 4 + 8, "WinBUGS"),
        ("n - 2 * k + 1 : n / k + 1", 1 + 2 + 4, "WinBUGS"),
        ("(1:n-(k))", 1 + 2, "WinBUGS"),
        ("1:n%%3-0", None, "WinBUGS"),
        ("0:k+1", 1 + 2 + 4, "JAGS"),
        ("(1:k)+1", 2 + 4, ""),
        ("1:(k+1)", 1 + 2 + 4, ""),
    ],
)
def test_the_only_valid_reading_of_an_index_is_taken(index, total, reading):
    model = source(f"model {{ s <- sum(x[{index}]); z ~ dnorm(s, 1) }}", x=[1, 2, 4, 8], n=4, k=2).read()
    assert value(model, "s") == [total or 1]
    assert (f"as {reading} reads it" if reading else "does not use") in model.notes[0]


def test_a_range_that_is_a_value_is_read_as_in_jags():
    assert value(source("model { v <- 1:3 - 1; z ~ dnorm(v[1], 1) }").read(), "v") == [0, 1, 2]


def test_with_no_valid_reading_both_are_explained():
    cause = refusal(source("model { for (i in 1:n-1) { y[i] ~ dnorm(0, 1) } }", n=9, y=[1, None])).cause
    assert "index 3" in cause
    assert "index 0" in cause


def test_format_1_keeps_its_reading_until_it_is_edited():
    old = as_format_1(source(BOTH.replace("dnorm(0, 1)", "dflat()"), **Y))
    resaved = Source.from_dict(json.loads(json.dumps(asdict(old))))
    assert observed(old.read()) == observed(resaved.read()) == [1, 1, 1, 1]
    assert "when this work was saved" in old.read().notes[0]
    assert observed(replace(old, text=old.text + " ").read()) == Y["y"]


def test_format_1_opens_with_what_is_now_refused():
    amounts = source(MEAN, n=3, y=["b", "a", "c"])
    assert "used as an amount" in refusal(Source.from_dict(json.loads(json.dumps(asdict(amounts))))).cause
    assert observed(as_format_1(amounts).read()) == [2, 1, 3]
    table = Source("t", "table", "a/b\tc\td\nAll\t4\t6\ne\t1\t2\n# 1\t5\t5\nf\t3\t4\n")
    assert as_format_1(table).read().variables[0].labels == ("All", "e", "f")


@pytest.mark.parametrize(
    "text",
    [
        MEAN + "Data\nlist(n = 2, y = c(1, 2))\nInits\nlist(mu = 0)\nlist(mu = 5)",
        MEAN + "list(n = 2, y = c(1, 2))\n\nlist(mu = 0)\nlist(mu = 5)",
        MEAN + "list(n = 2)\nlist(y = c(1, 2))\nlist(list(mu = 0), list(mu = 5))",
        MEAN + "#INITS\nlist(mu = 0)\n# chain 2\nlist(mu = 5)\n#DATA\nlist(n = 2, # inits aside\n y = c(1, 2))",
        MEAN + "Data: list(n = 2)\ny[]\n1\n2\nEND\nInitial values for the data:\nlist(mu = 0), list(mu = 5)",
        MEAN + "Data\nn <- 2\ny <- c(1,\n 2)\nInits\nmu <- 0\nInits\nmu <- 5",
        MEAN + "Data and inits\nlist(n = 2, y = c(1, 2))\n/* list(n = 3)\n ~ */\nlist(mu = 0)\nlist(mu = 5)",
        "Data\nlist(n = 2, y = c(1, 2))\n" + MEAN + "Inits\nlist(mu = 0)\nlist(mu = 5)",
        "Gauss's model (1809)\nThe data follow\ny ~ Normal(mu, 1)\nn = 2 rats\n"
        + MEAN.replace("model", "Model")
        + "Data ➯ list(n = 2, y = c(1, 2))⇦\nInits (click to open)\nlist(mu = 0)\nAnother list (for chain 2)\n"
        "list(mu = 5)\nResults\nnode mean sd\nmu 1.0 0.57\n2.5 97.5",
    ],
)
def test_a_model_with_its_data_and_inits(text):
    model = source(text).read()
    assert observed(model) == [1, 2]
    assert starts(model) == [{"mu": 0}, {"mu": 5}]


def test_files_add_to_the_data_and_replace_the_inits(tmp_path):
    (tmp_path / "i.R").write_text("mu <- 7")
    both = source(MEAN + "Data\nlist(n = 2)\nInits\nlist(mu = 0)", y=[1, 2])
    model = replace(both, inits=inits_from(tmp_path / "i.R")).read()
    assert (observed(model), starts(model)) == ([1, 2], [{"mu": 7}])


@pytest.mark.parametrize(
    ("rest", "line", "words"),
    [
        ("tau ~ dgamma(1, 1)\n", 5, "outside the model's braces"),
        ("sd <- 2\nlist(n = 1, y = 1)", 5, "outside the model's braces"),
        ("}", 5, "outside the model's braces"),
        ("model { z ~ dnorm(0, 1) }", 5, "outside the model's braces"),
        ("Data\nlist(n = 2)\ny\n1\n2\n", 8, "outside the model's braces"),
        ("Data\nlist(n = 2), y = c(1, 2))\n", 6, "outside the model's braces"),
        ("Data\nlist(n = 2,\n y = c(1 2))", 7, "Expected ','"),
        ("list(n = 2)\nlist(y = c(1, 2), mu = 0)", 6, "data or inits"),
    ],
)
def test_nothing_after_the_model_is_passed_over_by_mistake(rest, line, words):
    error = refusal(source(MEAN + rest))
    assert (error.place.line, words in error.cause) == (line, True)


def test_a_pasted_model_and_its_data():
    model = source(
        "data\xa0{ y ‹− c(–1.5, ‐0.5, —1) }\u2028model { # note\v"
        "for (i in 1：3) { y[i] ∼ d\xadnorm(coeﬃ\u200bcient, 1.0E−2) }\n"
        "coefficient ˜ dﬂat(); k ← 2 × oﬀset ≥ 1\u2060 }\n"
        "Data\nlist(“offset”\u2009=\u202f1\u200b0)\nInits\nlist(coeﬃcient = −1e‑1)"
    ).read()
    assert (observed(model), value(model, "k"), value(model, "offset")) == ([-1.5, -0.5, -1], [1], [10])
    assert starts(model) == [{"coefficient": -0.1}]


def test_a_pasted_density():
    pasted = "\u200bpa\xadram oﬀset = –2\vvar\xa0x\nden\u200bsity = exp(—(x ‐ offset)ˆ2 ∕ 2)"
    model = Source("d", "density", pasted).read()
    assert [(p.name, p.default) for p in model.parameters] == [("offset", -2)]
    assert formula_of("—(x ‐ oﬀset)ˆ2 ∕ 2", model).written == formula_of("-(x - offset)^2 / 2", model).written


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("bugs", "model {\n oﬀ\u200bset ← 1; z ∼ d\xadnorm(oﬀset, § ) }"),
        ("bugs", "model { z ~ dnorm(0, 1) }\nData list(oﬀset\u200b = c(–1, § ))"),
        ("density", "var oﬀset\ndensity = e\xadxp(–oﬀ\u200bset § 2)"),
    ],
)
def test_places_hold_in_pasted_text(kind, text):
    place = refusal(Source("m", kind, text)).place
    assert text.split("\n")[place.line - 1][place.column - 1] == "§"


@pytest.mark.parametrize("number", ["\xad1", "1.0E\xad2", "1E\xad2", "3\xad1"])
def test_a_soft_hyphen_that_may_be_a_minus_is_refused(number):
    assert "soft hyphen" in refusal(source(f"model {{ z ~ dnorm({number}, 1) }}")).cause


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.bug", "model { z ~ dnorm(0, 1) } # Größe der Mädchen"),
        ("m.density", "var x\ndensity = exp(-x^2) # Größe der Mädchen"),
        ("m.csv", "a/b,männlich,weiblich\ngroß,1,2\nklein,3,5\n"),
    ],
)
@pytest.mark.parametrize(
    ("encoding", "named"), [("utf-8", ""), ("utf-8-sig", ""), ("utf-16", "utf-16"), ("cp1252", "125")]
)
def test_an_encoding_that_is_not_utf_8_is_named(tmp_path, name, text, encoding, named):
    (tmp_path / name).write_bytes(text.encode(encoding))
    notes = open_source(str(tmp_path / name)).read().notes
    assert [named in note.lower() for note in notes] == ([True] if named else [])


def test_a_parser_is_the_same_from_its_stored_tables_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("GIBBS_GUI_CACHE", str(tmp_path))

    def launch():
        return parsers.parser.__wrapped__('start: "a" [B] "c"\nB: "b"', "start")

    built, loaded = launch(), launch()
    assert loaded.source_path == "<deserialized>"
    assert loaded.parse("ac") == built.parse("ac")
    next(tmp_path.glob("parsers/*")).write_text("{}")
    assert launch().parse("abc").children == ["b"]


def regression(body, **data):
    return source(
        f"model {{ for (i in 1:3) {{ {body} }}\nfor (k in 1:9) {{ b[k] ~ dnorm(0, 1) }} }}", y=[1, 2, 3], **data
    )


@pytest.mark.parametrize(
    ("body", "x"),
    [
        ("y[i] ~ dnorm(b[1] * x[i], 1)", ["5 mg", "10 mg", "20 mg"]),
        ("y[i] ~ dnorm(b[1] * x[i], 1)", ["5 mg", "10 mg", "5 mg"]),
        ("y[i] ~ dnorm(b[1] * x[i], 1)", ["week 2", "week 10", "week 2"]),
        ("y[i] ~ dnorm(m[i], 1); m[i] <- b[1] * c[i]; c[i] <- x[i] - mean(x)", ["low", "mid", "high"]),
        ("y[i] ~ dnorm(b[x[i]], x[i])", ["low", "mid", "high"]),
        ("y[i] ~ dnorm(b[1] * (x[i] > 1), 1)", ["low", "mid", "high"]),
        ("y[i] ~ dnorm(b[1], 1); shown[i] <- b[1] * x[i]", ["Jan", "Feb", "Mar"]),
        ("y[i] ~ dnorm(b[1] * x[i], 1)", ["9:30", "10:15", "11:00"]),
        ("x[i] ~ dnorm(b[1], 1)", ["a", "b", "a"]),
        ("x[i] ~ dpois(exp(b[1]))", ["a", "b", "a"]),
    ],
)
def test_codes_are_refused_as_amounts(body, x):
    chosen = regression(body, x=x)
    error = refusal(chosen)
    assert "x is used as an amount" in error.cause
    assert chosen.text[error.place.column - 1] == "x"


@pytest.mark.parametrize(
    ("body", "x", "codes"),
    [
        ("y[i] ~ dnorm(b[x[i]] / max(x), length(x))", ["b", "c", "a"], [2, 3, 1]),
        ("y[i] ~ dnorm(b[j[i]], 1); j[i] <- 3 * (x[i] - 1) + 1", ["b", "c", "a"], [2, 3, 1]),
        ("y[i] ~ dnorm(b[1] * equals(x[i], 2) + b[2] * (x[i] == 3), 1)", ["b", "c", "a"], [2, 3, 1]),
        ("x[i] ~ dcat(exp(b[1:3]))", ["b", "c", "a"], [2, 3, 1]),
        ("y[i] ~ dnorm(b[1] * (x[i] - 1), 1)", ["male", "female", "male"], [2, 1, 2]),
        ("y[i] ~ dnorm(b[1] * x[i], 1)", ["yes", "no", "yes"], [1, 0, 1]),
        ("y[i] ~ dnorm(b[x[i] + 1], 1)", ["yes", "no", "yes"], [1, 0, 1]),
        ("y[i] ~ dnorm(b[x[i]], 1)", ["yes", "no", "yes"], [2, 1, 2]),
        ("y[i] ~ dnorm(b[1] * x[i], 1)", ["2020-02-01", "2020-01-01", "2020-01-05"], [31, 0, 4]),
        ("y[i] ~ dnorm(b[x[i]], 1)", ["2020-02-01", "2020-01-01", "2020-01-05"], [3, 1, 2]),
        ("y[i] ~ dnorm(b[x[i]], 1)", ["1/2/2020", "1/3/2020", "1/2/2020"], [1, 2, 1]),
    ],
)
def test_text_is_read_as_the_model_uses_it(body, x, codes):
    np.testing.assert_array_equal(value(regression(body, x=x).read(), "x"), codes)


def test_dates_in_doubt_are_refused_as_amounts():
    body = "y[i] ~ dnorm(b[1] * (x[i] - start), 1)"
    assert "day and month" in refusal(regression(body, x=["1/2/2020", "1/3/2020", "2/3/2020"], start=0)).cause
    one = regression(body, x=["2020-01-02", "2020-01-03", "2020-01-04"])
    two = replace(one, data=(*one.data, Attachment.of(from_python({"start": "2019-01-01"}))))
    assert "Put the dates in one file" in refusal(two).cause
