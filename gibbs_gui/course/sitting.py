"""One taking of a lesson: the step that it has reached, and what came of each."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from gibbs_core.course.answers import Moment, filled
from gibbs_core.course.lesson import Lesson, Step, read_lesson
from gibbs_core.course.rehearsal import rehearse
from gibbs_core.course.scene import Base
from gibbs_core.errors import InputError, Progress
from gibbs_core.work import Work
from gibbs_gui.course.stagehand import tab_names
from gibbs_gui.state.setup import opening_settings
from gibbs_gui.state.view import DAMAGE


@dataclass(frozen=True)
class Outcome:
    """Of one step. `given` is the prediction, and the rest is known once the step is `done`."""

    given: str = ""
    done: bool = False
    right: bool | None = None
    answer: str = ""
    reply: str = ""


@dataclass
class Sitting:
    """`home` is the work that the lesson is attached to. In its writer's `trial`, no progress is saved."""

    lesson: Lesson
    bases: list[Base]
    home: Work | None
    trial: bool = False
    index: int = 0
    outcomes: dict[int, Outcome] = field(default_factory=dict)

    @property
    def step(self) -> Step:
        return self.lesson.steps[self.index]

    @property
    def base(self) -> Base:
        return self.bases[self.index]

    @property
    def outcome(self) -> Outcome:
        return self.outcomes.get(self.index, Outcome(done=not (self.step.question or self.step.goal)))

    @property
    def asking(self) -> bool:
        return self.step.question is not None and not self.outcome.given

    @property
    def mostly_skipped(self) -> bool:
        tasks = [k for k, step in enumerate(self.lesson.steps) if step.question or step.goal]
        return 2 * sum(self.outcomes.get(k, Outcome()).done for k in tasks) < len(tasks)

    @property
    def progress(self) -> dict[str, Any]:
        outcomes = {str(index): asdict(outcome) for index, outcome in self.outcomes.items()}
        return {} if self.trial else {"step": self.index, "outcomes": outcomes}

    def resume(self, progress: dict[str, Any]) -> None:
        """It comes from a file, and what is damaged is passed over."""
        with suppress(*DAMAGE):
            self.index = min(max(int(progress["step"]), 0), len(self.lesson.steps) - 1)
            for index, saved in progress["outcomes"].items():
                given, answer, reply = (str(saved[name])[:2000] for name in ("given", "answer", "reply"))
                right = None if saved["right"] is None else bool(saved["right"])
                self.outcomes[int(index)] = Outcome(given, bool(saved["done"]), right, answer, reply)


def prepared(text: str, home: Work | None, progress: Progress) -> Sitting:
    lesson = read_lesson(text, tab_names())
    return Sitting(lesson, rehearse(lesson, home, opening_settings, progress), home)


def judged(step: Step, given: str, moment: Moment | None, _: Progress | None = None) -> Outcome:
    try:
        right, answer = step.question.judge(given, moment) if step.question else (None, "")
        return Outcome(given, True, right, answer, filled(step.reply, moment) if moment else step.reply)
    except InputError as error:  # the student's edit has taken away a name that the lesson uses
        return Outcome(given, True, reply=str(error))
