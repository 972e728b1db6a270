"""When a run has gone on for long enough. The rule reads only the draws, so a seed gives one result.

Draws that happen to have missed a tail look well mixed. If they chose their own length they would stop early, with
intervals that are too short, and no margin on ESS mends that. So, as in Stein's (1945) two-stage procedure, a pilot
fixes the length of the draws that are kept, and itself joins the burn-in.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.checks.mixing import least_ess
from gibbs_core.diagnose.evidence import too_brief
from gibbs_core.diagnose.figures import figures_of
from gibbs_core.diagnose.quantities import Quantity
from gibbs_core.diagnose.report import Report
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.exact.answer import Exact
from gibbs_core.exact.nested import AMPLE
from gibbs_core.exact.solve import MODEST, solve
from gibbs_core.run.memory import fits_in_memory
from gibbs_core.run.settings import Settings
from gibbs_core.target.target import Target

TIME_LIMIT = 3600.0  # seconds, unless another is given
PASSED, HOPELESS, OUT_OF_TIME = "passed", "longer cannot help", "time limit"
# In units of the ESS that the verdict asks for: the least of a pilot, the aim of a planned run, and that of a run
# whose pilot was too long to give up.
_PILOT, _AIM, _WIDER_AIM = 0.25, 2.0, 2.5
_LEAST_GROWTH, _MOST_GROWTH, _CHEAP_GROWTH = 1.5, 4.0, 16.0
_BURN_IN_SHARE = 0.1
_TELLING_ESS = 30  # a lower estimate says only that the chains have not yet mixed
_WATCHED = 8
_CHEAP_WORK = 30_000_000  # sweeps of all chains times factors, which is about a second's sampling
_MOST_NUMBERS = 16_000_000
_FEWEST_KEPT, _MOST_KEPT = 8000, 200_000  # draws of all chains, where thinning begins


@dataclass(frozen=True)
class Course:
    """What the looks so far have found. `ending` is empty while the run is to go on.

    `first` is the sweep of the first look, and `goal` that at which the run should end, or 0 if there is no telling.
    `foretold` is the least ESS to be expected at the next look, where the `watched` quantities are tried first.
    `doubts` counts the looks in a row that found a fault which more draws do not usually cure.
    Once the length is `planned`, a pass needs no margin. `pilot_from` is the burn-in before the pilot joined it.
    """

    first: int
    goal: int = 0
    foretold: float | None = None
    watched: Sequence[int] = ()
    doubts: int = 0
    planned: bool = False
    pilot_from: int | None = None
    ending: str = ""


def status(sweeps: int, planned: int, goal: int, seconds: float, allowed: float) -> str:
    """Of a run that has taken `seconds` so far, and is `allowed` some more. `goal` is as in Course."""
    if sweeps >= planned:
        return f"Checking the draws, at sweep {sweeps:,}"
    if not sweeps:
        return "Starting"
    left = (max(goal, planned) - sweeps) * seconds / sweeps
    if left > allowed:
        return f"Sampling sweep {sweeps:,}. The time limit will end the run in {duration(allowed)}"
    if goal:
        return f"Sampling sweep {sweeps:,}. About {duration(left)} left"
    return f"Sampling sweep {sweeps:,}. The next check is in about {duration(left)}"


def duration(seconds: float) -> str:
    whole = max(math.ceil(seconds), 1)
    if whole < 100:
        return f"{whole} s"
    return f"{round(whole / 60)} min" if whole < 6000 else f"{whole / 3600:,.1f} h"


def check_time_limit(seconds: float) -> float:
    if not seconds > 0:
        raise InputError(f"The time limit must be a number of seconds above 0, not {seconds:g}.")
    return seconds


def ending_note(ending: str, settings: Settings) -> str:
    thinned = f", keeping one sweep in {settings.thin:,}" if settings.thin > 1 else ""
    extent = f"{settings.draws:,} draws a chain, after a burn-in of {settings.burn_in:,}{thinned}"
    return {
        PASSED: f"The verdict passed with {extent}.",
        HOPELESS: f"The run stopped at {extent}, since running longer is unlikely to cure what the verdict found.",
        OUT_OF_TIME: f"The time limit stopped the run at {extent}.",
    }[ending]


def exact_answer(target: Target, sweeps: int, chains: int, progress: Progress = unwatched) -> Exact:
    """It may take a moment, or about as long as these sweeps do, by a count of the work."""
    return solve(target, progress, min(MODEST + 20 * _work(target, sweeps, chains), AMPLE))


def _work(target: Target, sweeps: int, chains: int) -> int:
    return sweeps * chains * len(target.model.graph.factor_nodes)


def look(
    course: Course,
    target: Target,
    settings: Settings,
    kept: Array,
    quantities: Sequence[Quantity],
    report: Callable[[], Report],
) -> tuple[Course, Settings]:
    """At a run that has all its draws. Gives the settings to run to next, unless the course has an `ending`.

    `report` is on these `quantities`. It is not asked for while the slowest of them are improving, and still short.
    """
    bar = least_ess(sum(quantity.variable is not None for quantity in quantities))
    if course.watched and course.foretold:
        ess = min(figures_of(quantities[k].draws(target, kept)).ess or 0 for k in course.watched)
        if max(_TELLING_ESS, course.foretold / 2) < ess < bar:
            return _longer(course, settings, len(kept), ess, bar)

    found = report()
    verdict = found.verdict
    rows = enumerate(zip(quantities, found.figures, strict=True))
    slowest = sorted((f.ess, k) for k, (quantity, f) in rows if quantity.variable is not None and f.ess)[:_WATCHED]
    ess = slowest[0][0] if slowest else _AIM * bar
    if verdict.ok is not False:
        if course.planned or ess >= _AIM * bar:
            return replace(course, ending=PASSED), settings
    elif verdict.lead.lasting:
        return replace(course, ending=HOPELESS), settings
    elif too_brief(kept):
        return course, replace(settings, draws=max(Settings.draws, 2 * settings.draws))
    elif not verdict.lead.asks_for_longer:
        # A chain that is merely slow can look stuck, or in a mode of its own.
        spare = _CHEAP_WORK / (_work(target, settings.sweeps, settings.chains) or 1)
        if course.doubts and spare < 2:
            return replace(course, ending=HOPELESS), settings
        doubted = replace(course, goal=0, watched=(), doubts=course.doubts + 1, planned=False)
        return doubted, _grown(settings, len(kept), min(max(spare, _MOST_GROWTH), _CHEAP_GROWTH))
    course = replace(course, watched=[k for _, k in slowest], doubts=0)
    advised = min(verdict.lead.changes.get("burn_in", 0), settings.burn_in + settings.draws * settings.thin // 2)
    return _longer(course, settings, len(kept), ess, bar, advised)


def as_it_stands(course: Course, settings: Settings, sweeps: int) -> Settings:
    """Those of a run that ends here, before its time. It takes back its pilot."""
    burn_in = settings.burn_in
    if course.pilot_from is not None:
        burn_in -= (burn_in - course.pilot_from) // settings.thin * settings.thin
    return replace(settings, burn_in=burn_in, draws=max((min(sweeps, settings.sweeps) - burn_in) // settings.thin, 1))


def _longer(
    course: Course, settings: Settings, variables: int, ess: float, bar: float, advised: int = 0
) -> tuple[Course, Settings]:
    """For draws that are worth `ess`, where the verdict asks for `bar`. It may have `advised` a longer burn-in."""
    span, needed = settings.draws * settings.thin, bar / ess
    if course.planned or ess >= bar:
        growth = min(max((_AIM if course.planned else _WIDER_AIM) * needed, _LEAST_GROWTH), _MOST_GROWTH)
        course, further = replace(course, planned=True), max(_AIM * needed - growth, 0)
    elif ess >= _PILOT * bar:
        growth, further, advised = _AIM * needed, 0, settings.sweeps
        course = replace(course, planned=True, pilot_from=settings.burn_in)
    else:
        growth, further = min(_LEAST_GROWTH * _PILOT * needed, _MOST_GROWTH), _AIM * needed
    longer = _grown(settings, variables, growth, advised)
    goal = longer.sweeps + int(further * span) if ess > _TELLING_ESS else 0
    return replace(course, goal=goal, foretold=ess * growth), longer


def _grown(settings: Settings, variables: int, growth: float, burn_in: int = 0) -> Settings:
    """The burn-in grows with the run. One that was chosen to flatter the draws would drop rare excursions."""
    sweeps = math.ceil(settings.draws * settings.thin * growth)
    burn_in = max(settings.burn_in, burn_in, min(int(_BURN_IN_SHARE * sweeps), settings.sweeps // 2))
    burn_in += (settings.burn_in - burn_in) % settings.thin
    room = min(max(_MOST_NUMBERS // variables, _FEWEST_KEPT), _MOST_KEPT) // settings.chains
    room = max(room, settings.draws, 100)
    if not fits_in_memory(variables, settings.chains, 2 * min(room, sweeps // settings.thin)):
        room = settings.draws
    thin = settings.thin * math.ceil(sweeps / settings.thin / room)
    return replace(settings, burn_in=burn_in, thin=thin, draws=math.ceil(sweeps / thin))
