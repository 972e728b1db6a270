"""A lesson, and reading one from its TOML. Nothing in it is code, or the name of a file."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.resources import files
from typing import Any

from gibbs_core.course import fields
from gibbs_core.course.answers import KINDS, Figure, Question, figures_in
from gibbs_core.course.fields import Span, at, one_of, several, shown, table, words
from gibbs_core.course.goals import CONDITIONS, Goal, read_scheme
from gibbs_core.course.scene import END, SETTINGS, Playhead, Scene
from gibbs_core.errors import InputError, Place, listing
from gibbs_core.model.variables import parse_number
from gibbs_core.read.gallery import gallery
from gibbs_core.read.language import source_of_text
from gibbs_core.read.models import Source, open_source

SUFFIX = ".lesson"
ATTACHED = "attached"
PANELS = ("algorithm", "step", "estimates", "verdict")
CONTROLS = tuple(dict.fromkeys(["play", "back", "reset", *(kind.control for kind in CONDITIONS.values()), "nothing"]))
MOST_LENGTH, MOST_STEPS, MOST_MODELS = 200_000, 100, 12
_MOST_CHOICES, _LONGEST_LINE = 5, 100
_PANEL_FOR = {"estimate": "estimates", "verdict": "verdict"}


@dataclass(frozen=True)
class Step:
    """It says something, takes any prediction, says what to do `then`, waits for its goal, and replies.

    If it `rewinds`, the playhead goes to the scene's. Otherwise a playhead that is further on stays.
    """

    say: str
    scene: Scene
    rewinds: bool
    panels: tuple[str, ...]
    question: Question | None
    then: str
    goal: Goal
    reply: str
    point: str

    @property
    def figures(self) -> list[Figure]:
        answer = self.question.answer if self.question else None
        return figures_in(self.reply) + ([answer] if isinstance(answer, Figure) else [])


@dataclass(frozen=True)
class Lesson:
    title: str
    steps: tuple[Step, ...]
    text: str

    @property
    def uses_work(self) -> bool:
        """Whether any step is about the work that the lesson is attached to."""
        return any(step.scene.source is None for step in self.steps)


@cache
def course() -> dict[str, str]:
    """The text of each lesson that comes with the product, by its title, in order."""
    paths = sorted((files("gibbs_resources") / "lessons").iterdir(), key=lambda path: path.name)
    texts = [path.read_text(encoding="utf-8") for path in paths if path.name.endswith(SUFFIX)]
    return {tomllib.loads(text.partition("[[step]]")[0])["title"]: text for text in texts}


def read_lesson(text: str, tabs: Mapping[str, str]) -> Lesson:
    """`tabs` has the key of each view of the window, by the names that a lesson may call it."""
    document = _parsed(text)
    if misplaced := [key for key in document if key in ("model", "say")]:
        raise InputError(f"{misplaced[0]} belongs to a step. Put it below a line that says [[step]].")
    found = table(document, {"title": partial(words, most=60), "step": _steps_of})
    if "title" not in found:
        raise InputError('A lesson needs a title. Begin with a line such as: title = "My lesson"')
    if not found.get("step"):
        raise InputError('A lesson needs a step. Add a line that says [[step]], and below it: say = "…"')
    steps: list[Step] = []
    readers = _readers(tabs)
    for number, written in enumerate(found["step"], 1):
        with at(f"Step {number}"):
            steps.append(_step(table(written, readers), steps[-1] if steps else None))
    if len({step.scene.source.text for step in steps if step.scene.source}) > MOST_MODELS:
        raise InputError(f"A lesson may use at most {MOST_MODELS} models.")
    return Lesson(" ".join(found["title"].split()), tuple(steps), text)


def _parsed(text: str) -> dict[str, Any]:
    if len(text) > MOST_LENGTH:
        raise InputError(f"The lesson has {len(text):,} characters, and the limit is {MOST_LENGTH:,}.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        found = re.fullmatch(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", str(error))
        if found is None:
            raise InputError("A value is too long, or has too many brackets.") from None
        lines = text.rstrip("\n").split("\n")
        place = Place(min(int(found[2] or len(lines)), len(lines)), int(found[3] or 1))
        raise InputError(f"{found[1]}.{_advice(found[1], lines[place.line - 1])}", place) from None


def _advice(cause: str, line: str) -> str:
    if "\N{NO-BREAK SPACE}" in line:
        return " The line has a non-breaking space. Type an ordinary one in its place."
    if re.search(r"=\s*\[?\s*[“”‘’„]", line):
        return ' Use straight quotes ("), not curly ones.'
    if "\\" in line:
        return " Text with a backslash goes between single quotes."
    if "overwrite" in cause or "twice" in cause:
        return " Each step begins with a line that says [[step]], and gives each key once."
    if "Invalid value" in cause:
        return " Text needs quotes, and a number is written as 0.5."
    if "Illegal character" in cause or "Unterminated" in cause:
        return ' Close the quotes. Text of several lines goes between """ and """.'
    return ' A line has the form key = "text".'


def _steps_of(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise InputError("Begin each step with [[step]], in double brackets.")
    return list(several(value, lambda step: step, MOST_STEPS))


def _readers(tabs: Mapping[str, str]) -> dict[str, Callable[[Any], Any]]:
    def tab(value: Any) -> str:
        return tabs[one_of(value, tabs, "tab")]

    conditions = {name: kind.read for name, kind in CONDITIONS.items()} | {"tab": tab}
    return {
        "say": words,
        "then": words,
        "reply": _reply,
        "choices": partial(several, read=_choice, most=_MOST_CHOICES),
        "answer": lambda value: value,
        "within": _within,
        "until": partial(table, readers=conditions),
        "point": partial(one_of, known=CONTROLS, what="control"),
        "show": partial(several, read=partial(one_of, known=PANELS, what="panel")),
        "model": _model,
        "parameters": partial(fields.named, read=fields.exactly),
        "start": partial(fields.named, read=lambda value: value if isinstance(value, str) else fields.exactly(value)),
        "observe": partial(fields.named, read=lambda state: "" if state == "" else words(state)),
        "scheme": read_scheme,
        **dict.fromkeys(SETTINGS, partial(fields.exactly, read=fields.count)),
        "playhead": _playhead,
        "tab": tab,
        "node": words,
        "plot": _pair,
        "estimates": partial(several, read=words, most=5),
        "homework": fields.flag,
    }


def _step(given: dict[str, Any], before: Step | None) -> Step:
    if "say" not in given:
        raise InputError('It needs a line such as: say = "Press Step."')
    goal, question = Goal(given.get("until", {})), _question(given)
    if "then" in given and not (question and goal):
        raise InputError("`then` says what to do after a prediction, so the step needs a question and an `until`.")
    if "reply" in given and not (question or goal):
        raise InputError("A reply follows an answer or an action, so the step needs `choices`, `answer` or `until`.")
    scene = _scene(given, before.goal.after(before.scene) if before else Scene())
    if goal.moves_playhead and scene.playhead is None:
        scene = replace(scene, playhead=Playhead())
    panels = given.get("show", before.panels if before else ("step", "estimates"))
    needed = [panel for name, panel in _PANEL_FOR.items() if name in goal.wanted]
    rewinds = goal.moves_playhead or not given.keys().isdisjoint(("playhead", "model"))
    then, reply, point = (given.get(key, "") for key in ("then", "reply", "point"))
    return Step(given["say"], scene, rewinds, (*panels, *needed), question, then, goal, reply, point)


def _scene(given: dict[str, Any], scene: Scene) -> Scene:
    """Naming a model begins afresh."""
    if "model" in given:
        source = given["model"]
        tab = gallery()[source.name].tab.lower() if source and source.name in gallery() else "plot"
        scene = Scene(source, playhead=Playhead(), tab=tab, homework=False) if source else Scene()
    if given.keys() & {"start", "scheme", "observe"}:
        scene = replace(scene, playhead=Playhead(), free=scene.free - given.keys())
    if "tab" in given:
        scene = replace(scene, node="")
    settings: dict[str, Span] = {name: given[name] for name in SETTINGS if name in given}
    plain = ("scheme", "playhead", "tab", "node", "plot", "estimates", "homework")
    return replace(
        scene,
        parameters={**scene.parameters, **given.get("parameters", {})},
        evidence={**scene.evidence, **given.get("observe", {})},
        start={**scene.start, **given.get("start", {})},
        settings={**scene.settings, **settings},
        **{key: given[key] for key in plain if key in given},
    )


def _question(given: dict[str, Any]) -> Question | None:
    answer, choices = given.get("answer"), given.get("choices")
    if "within" in given and (choices is not None or answer is None):
        raise InputError("`within` is the tolerance of an `answer` that is a number.")
    if choices is not None and len(set(choices)) < max(len(choices), 2):
        raise InputError(f"Give 2 to {_MOST_CHOICES} choices, all different.", source="choices")
    with at("answer"):
        if choices:
            if answer is not None and _choice(answer) not in choices:
                raise InputError(f"It must repeat one of the choices: {listing(map(shown, choices))}.")
            return Question(choices, None if answer is None else _choice(answer))
        if answer is None:
            return None
        right = Figure.named(words(answer)) if isinstance(answer, str) else fields.number(answer)
        if right is None:
            raise InputError(
                f'With no choices it must be a number without quotes, or a figure such as "mean of x", not '
                f"{shown(answer)}. The figures are {listing(KINDS)}."
            )
        return Question((), right, *given.get("within", ()))


def _choice(value: Any) -> str:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return " ".join(words(str(value) if is_number else value, _LONGEST_LINE).split())


def _within(value: Any) -> tuple[float, bool]:
    relative = isinstance(value, str) and value.endswith("%")
    size = parse_number(value[:-1], "It") / 100 if relative else fields.number(value)
    if size < 0:
        raise InputError("It cannot be negative.")
    return size, relative


def _reply(value: Any) -> str:
    for kind in re.findall(r"\{([A-Za-z -]+?) of [^{}]+\}", text := words(value)):
        if kind.lower() not in KINDS:
            raise InputError(f"There is no figure {shown(kind)}. The figures are {listing(KINDS)}.")
    return text


def _model(value: Any) -> Source | None:
    if isinstance(value, str) and re.search(r"\n|[=~]", value.strip()):
        return source_of_text(value, "the lesson's model")
    if re.search(r"[/\\]|\.\w+$", words(value)):
        raise InputError(
            "A lesson cannot open a file. Put the model's text here, between ''' and ''', or open the model and "
            "attach the lesson to it."
        )
    name = one_of(value, [*gallery(), ATTACHED], "model")
    return None if name == ATTACHED else open_source(name)


def _playhead(value: Any) -> Playhead:
    if isinstance(value, str):
        return END if one_of(value, ("start", "end"), "playhead") == "end" else Playhead()
    return Playhead(**table(value, {"sweeps": fields.count, "steps": fields.count}))


def _pair(value: Any) -> tuple[str, ...]:
    if len(set(names := several(value, words, 2))) != 2:
        raise InputError('It must name two variables, such as ["x", "y"].')
    return names
