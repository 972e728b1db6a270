"""Reading lessons, judging answers, and the truth of what the course says."""

import math
import re
from dataclasses import replace
from pathlib import Path

import pytest

import gibbs_gui as gibbs
from gibbs_core.course.algorithm import algorithm_of
from gibbs_core.course.answers import Question, readings
from gibbs_core.course.fields import Span
from gibbs_core.course.lesson import course, read_lesson
from gibbs_core.course.rehearsal import rehearse
from gibbs_core.course.scene import END
from gibbs_core.errors import InputError
from gibbs_core.overwrite import refuse_loss
from gibbs_core.read.models import open_source
from gibbs_core.run.settings import Settings
from gibbs_core.summarise.blanket import blanket_of, unknowns_of
from gibbs_core.summarise.explain import explain
from gibbs_core.target.opening import open_target
from gibbs_core.updates.schemes import plan_for
from gibbs_core.work import Handout, Work, open_work, save_work

TABS = {name: name for name in ("plot", "graph", "derivation", "picture", "posterior", "checks", "diagnostics")}
TABS |= {"chain": "plot", "text": "model", "many chains": "crowd"}
HEAD = 'title = "T"\n[[step]]\nsay = "One."\nmodel = "bivariate-normal"\n[[step]]\nsay = "Two."\n'


def checked(text):
    lesson = read_lesson(text, TABS)
    return lesson, rehearse(lesson, None, lambda exhibit, model: Settings(scheme=""))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("untill = { steps = 1 }", "Step 2: There is no key 'untill'. Did you mean 'until'?"),
        ("until = { step = 1 }", "Step 2, until: There is no key 'step'. Did you mean 'steps'?"),
        ("until = { steps = 1.5 }", "Step 2, until, steps: It must be a whole number"),
        ('until = "ended"', "Step 2, until: It must be a table"),
        ("until = { ended = false }", "can only be true"),
        ("until = { draws = [9, 3] }", "A range is [least, most]"),
        ("until = { parameters = { rh = 0.2 } }", "until, parameters: The model has no parameter 'rh'. Did you mean"),
        ('until = { guess = "z" }', "until, guess: The model has no unknown 'z'"),
        ('until = { estimate = "x +" }', "Step 2, until, estimate"),
        ("parameters = { rho = 2 }", "Step 2, parameters"),
        ("parameters = { rho = nan }", "Step 2, parameters, rho: It must be a finite number"),
        ("start = { z = 1 }", "Step 2, start: There is no variable 'z'"),
        ('observe = { x = "yes" }', "Step 2, observe: Only a network or a table"),
        ("draws = 0", "draws must be at least 1"),
        ('scheme = "bloked"', "Did you mean 'blocked'?"),
        ('tab = "grph"', "Step 2, tab: There is no tab 'grph'. Did you mean 'graph'?"),
        ('model = "banan"', "Did you mean 'banana'?"),
        ('model = "../mine.bug"', "A lesson cannot open a file"),
        ('model = "attached"', "Step 2, model: It names no model, and no model is running"),
        ("model = '''\nvar x\ndensity = exp(-z^2)\n'''", "Step 2, model, the lesson's model, line 2"),
        ('choices = ["a", "b"]\nanswer = "c"', "Step 2, answer: It must repeat one of the choices: 'a' and 'b'."),
        ('choices = ["a", "a"]', "all different"),
        ('answer = "0.5"', "a number without quotes"),
        ('answer = "mean of z"', "Step 2, answer"),
        ("answer = 1\nwithin = -1", "cannot be negative"),
        ('answer = 1\nreply = "{median of x}"', "There is no figure 'median'"),
        ('answer = 1\nreply = "{mean of __import__(1)}"', "Step 2, reply"),
        ('reply = "Good."', "needs `choices`, `answer` or `until`"),
        (f'then = "{"a" * 501}"', "501 characters, and the limit is 500"),
        ("reply = “Good.”", "line 7, column 9: Invalid value. Use straight quotes"),
        ('say = "Again."', "gives each key once"),
        ("plot = " + "[" * 5000, "too many brackets"),
        ('[[step]]\nsay = "x"\n' * 99, "It lists 101, and the limit is 100"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named(line, message):
    with pytest.raises(InputError, match=re.escape(message)):
        checked(HEAD + line + "\n")


def test_a_scene_includes_what_earlier_steps_waited_for():
    more = 'until = { parameters.rho = [0.8, 1], Burn-In = [30, inf], ended = true }\n[[step]]\nsay = "Three."'
    lesson, (base, *_) = checked(HEAD + more)
    before, after = lesson.steps[1].scene, lesson.steps[2].scene
    assert (after.parameters, after.settings, after.playhead) == ({"rho": Span(0.8, 1)}, {"burn_in": Span(30)}, END)
    chosen = replace(base.work, parameters={"rho": 0.85}, settings=replace(base.work.settings, burn_in=77, seed=5))
    assert before.differences(base, chosen) == ["rho", "the burn-in"]
    assert after.differences(base, chosen) == lesson.steps[1].goal.during(before).differences(base, chosen) == []
    skipped = after.nearest(base, replace(base.work, settings=replace(base.work.settings, burn_in=0)))
    assert (skipped.parameters, skipped.settings.burn_in) == ({"rho": 0.9}, base.work.settings.burn_in)


def test_answers():
    assert [readings(text) for text in ("−5", " 1/4", "5,000", "50%")] == [[-5], [0.25], [5000], [0.5, 50]]
    for text in ("", "0,5", "1/0", "nan", "x"):
        with pytest.raises(InputError):
            readings(text)
    near = Question((), 0.2, 0.1, False)
    assert [near.judge(text, None)[0] for text in ("0.3", "10%", "0.31", "-0.2")] == [True, True, False, False]
    assert [Question((), 200.0).judge(text, None)[0] for text in ("209", "211")] == [True, False]
    assert Question(("a", "b"), "b").judge("a", None) == (False, "b")
    assert Question(("a", "b"), None).judge("a", None) == (None, "")


def test_the_manual_has_a_lesson_that_reads():
    page = (Path(__file__).parents[3] / "docs" / "lessons.md").read_text("utf-8")
    assert checked(re.search(r"```toml\n(.*?)```", page, re.S)[1])[0].steps[0].question.within == 0.05


def answers(title):
    return [step.question.answer for step in read_lesson(course()[title], TABS).steps if step.question]


def test_the_answers_of_the_course_are_true():
    def sweeps(rho, start):
        """Until the mean of y, which is start × ρ^(2t), is under 0.1."""
        return math.ceil(math.log(0.1 / start) / math.log(rho**2))

    assert answers("The walk in") == [-10 * 0.5, -10 * 0.5**2, f"{sweeps(0.5, 10)}", f"About {sweeps(0.95, 10)}"]
    assert answers("Burn-in")[1] == f"By sweep {sweeps(0.9, 60) - 1}" and round(60 * 0.81**30, 1) == 0.1
    assert answers("When it fails")[0] == f"About {5000 * (1 - 0.99**2) / (1 + 0.99**2):.0f}"

    def used(model, node):
        names, addresses = unknowns_of(target := open_target(open_source(model)))
        return blanket_of(target, addresses[[names.index(node)]])

    z, theta, alpha, pump = *(used("hierarchy", node) for node in ("z", "theta", "alpha")), used("pumps", "theta[1]")
    assert answers("Blankets") == [z.used, theta.used, "Yes" if "y" in alpha.members else "No", pump.used]
    assert (z.total, pump.total) == (4, 22)
    derived = explain(open_target(open_source("gamma-gaussian")))
    _, shape, rate, variance = answers("Deriving a conditional")
    assert derived["x"].formula == f"Gamma(shape = {shape:.0f}, rate = {rate.replace('²', '^2')})"
    assert derived["y"].formula.endswith(f"variance = {variance.replace('2(', '2*(')})")


@pytest.mark.parametrize(
    ("model", "scheme", "lines"),
    [
        ("vaccines", "systematic", ["Draw vaccine given sex", "Draw sex given vaccine"]),
        ("bivariate-normal", "random", ["Draw x given y", "Draw y given x"]),
        ("banana", "systematic", ["Update x given y (slice", "Draw y given x"]),
        (
            "pumps",
            "systematic",
            ["Update alpha given the rest", "Draw beta given the rest", "Draw each theta[i] given"],
        ),
    ],
)
def test_the_algorithm(model, scheme, lines):
    plan = plan_for(scheme, target := open_target(open_source(model)))
    algorithm = algorithm_of(target, plan)
    assert algorithm.joint and len(algorithm.lines) == len(lines)
    assert all(any(line.text.lower().startswith(start.lower()) for line in algorithm.lines) for start in lines)
    for step, line in enumerate(algorithm.line_of):
        assert {target.model.graph.cells.array_at(at).name for at in plan.moved_by(step)} == algorithm.lines[
            line
        ].arrays


def test_saved_work_keeps_its_lesson(tmp_path):
    home = Work(open_source("pumps"), {}, Settings(draws=7))
    work = Work(open_source("banana"), {}, Settings(), lesson=Handout(HEAD, {"step": 1}, home))
    save_work(work, path := tmp_path / "w.gibbs")
    lesson = open_work(path).lesson
    assert (lesson.text, lesson.progress) == (HEAD, {"step": 1})
    assert (lesson.home.source, lesson.home.settings) == (home.source, home.settings)
    with pytest.raises(InputError, match="a lesson that would be lost"):
        refuse_loss(path, replace(work, lesson=None))


def test_format_4_opens_whole_and_carries_on(tmp_path):
    work = open_work(path := Path(__file__).parents[1] / "saved" / "format-4-lesson.gibbs")
    network, picture = (fit.work.source for fit in work.fits)
    assert network.evidence == (("WetGrass", "yes"),) and picture.data[0].file().arrays["image"].sum() == 10
    assert work.settings.step_size == work.lesson.home.settings.step_size == 0.7
    assert read_lesson(work.lesson.text, TABS).title == "Small steps" and work.lesson.progress["step"] == 1
    longer = gibbs.load(path).extend(10)
    assert longer["x"].shape == (1, 30) and longer["x"][0, 19] == pytest.approx(-5.89793478)
    longer.save(tmp_path / "longer.gibbs")
    assert open_work(tmp_path / "longer.gibbs").lesson.progress == work.lesson.progress
