"""The list of kept fits: what each is called, and which one a new fit takes the place of."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from gibbs_core.algebra.printing import figure
from gibbs_core.errors import InputError
from gibbs_core.read.models import UNTITLED, Source
from gibbs_core.read.values import unedited
from gibbs_core.work import KeptFit, Work
from gibbs_core.work.parking import parked

LONG_RUN = 10  # seconds of sampling. A shorter run is soon made again
MOST_VARIATIONS = 6
LONGEST_NAME = 80
_COMMENT = re.compile(r"#.*")
_STATEMENTS = re.compile(r"#.*|[\n;{}]")
_VARIATION = re.compile(r" \((data edited|[^ ,]+ = ).*")


def same_text(first: Source, second: Source) -> bool:
    """With the same data files. They may differ in what sliders and typed or dragged values change."""
    mine, theirs = ([file.content for file in unedited(source).data] for source in (first, second))
    return (first.text == second.text or _words(first) == _words(second)) and mine == theirs


def _words(source: Source) -> tuple[list[str], list[str]]:
    """With the comments and without, since a line that is joined to a comment leaves the model."""
    return source.text.split(), _COMMENT.sub("", source.text).split()


def same_model(first: Work, second: Work) -> bool:
    """Whether their draws are of one posterior."""
    mine, theirs = (
        ([file.content for file in work.source.data], work.source.seed, work.parameters) for work in (first, second)
    )
    return same_text(first.source, second.source) and mine == theirs and first.source.evidence == second.source.evidence


def same_run(first: Work, second: Work) -> bool:
    """Whether they are one fit, though one may have gone further."""
    starts = [[file.content for file in work.source.inits] for work in (first, second)]
    alike = first.guessed == second.guessed and starts[0] == starts[1]
    return alike and first.settings.same_path_as(second.settings) and same_model(first, second)


def twin_of(work: Work, fits: Iterable[KeptFit]) -> KeptFit | None:
    return next((fit for fit in fits if same_run(fit.work, work)), None)


def is_slight(fit: KeptFit) -> bool:
    """Nobody asked for it, and it took no time."""
    return fit.automatic and (fit.work.run is None or fit.work.run.seconds <= LONG_RUN)


def sweeps_of(work: Work) -> int:
    return work.run.sweeps if work.run else 0


def unused(name: str, taken: Iterable[str]) -> str:
    name, others = " ".join(name.split())[:LONGEST_NAME], set(taken)
    return next(new for n in itertools.count(1) if (new := name if n == 1 else f"{name} {n}") not in others)


def name_for(work: Work, defaults: Mapping[str, float], fits: Sequence[KeptFit]) -> str:
    """After the model's file, or after a fit of the same text, and with what has been changed in it."""
    if twin := twin_of(work, fits):
        return twin.name
    stems = [_VARIATION.sub("", fit.name) for fit in fits]
    alike = (stem for stem, fit in zip(stems, fits, strict=True) if same_text(fit.work.source, work.source))
    stem = next(alike, None) or _new_stem(PurePath(work.source.name).stem, stems)
    changes = [f"{name} = {figure(x)}" for name, x in work.parameters.items() if x != defaults.get(name, x)]
    changes += [f"{name} = {state}" for name, state in work.source.evidence]
    changes += ["data edited"] if unedited(work.source) != work.source else []
    return unused(f"{stem} ({', '.join(changes)})" if changes else stem, (fit.name for fit in fits))


def _new_stem(file: str, stems: Sequence[str]) -> str:
    """Models that have no file are numbered in the order they were made."""
    if file != UNTITLED:
        return unused(file, stems)
    return next(name for n in itertools.count(len(set(stems)) + 1) if (name := f"Model {n}") not in stems)


def own_lines(sources: Sequence[Source]) -> list[list[str]]:
    """The statements of each model that not all the others have. The rarest come first, and then distributions."""
    texts = [
        dict.fromkeys(filter(None, (" ".join(part.split()) for part in _STATEMENTS.split(source.text))))
        for source in sources
    ]
    counts = Counter(line for lines in texts for line in lines)
    return [
        sorted((line for line in lines if counts[line] < len(texts)), key=lambda line: (counts[line], "~" not in line))
        for lines in texts
    ]


def with_fit(fits: Sequence[KeptFit], work: Work, name: str, automatic: bool) -> tuple[tuple[KeptFit, ...], KeptFit]:
    """The list with this work in it, and its entry there.

    It takes the place of a shorter part of the same run, or of a slight fit of the same model with other settings.
    """
    twin = twin_of(work, fits)
    old = twin or next((fit for fit in fits if is_slight(fit) and same_model(fit.work, work)), None)
    if old is None:
        new = KeptFit(unused(name, (fit.name for fit in fits)), work, automatic)
        return (*fits, new), new
    if twin and (sweeps_of(twin.work) > sweeps_of(work) or twin.work.settings == work.settings):
        work = twin.work
    automatic = automatic and old.automatic
    new = old if (work, automatic) == (old.work, old.automatic) else replace(old, work=work, automatic=automatic)
    return tuple(new if fit is old else fit for fit in fits), new


def fits_in(work: Work, name: str, file: str) -> list[KeptFit]:
    """All that saved work holds: its own run under this name, unless it is kept under another, and its kept fits."""
    fits, twin = list(work.fits), twin_of(work, work.fits)
    if work.run and work.run.sweeps >= work.settings.burn_in + work.settings.thin:
        own = Work(work.source, work.parameters, work.settings, run=parked(work.run), guessed=work.guessed)
        if twin is None:
            fits.insert(0, KeptFit(unused(name, (fit.name for fit in fits)), own))
        elif sweeps_of(own) >= sweeps_of(twin.work):
            fits[fits.index(twin)] = replace(twin, work=own)
    if not fits:
        raise InputError("This work holds no kept draws. Run it, and save it again.", source=file)
    return fits


def surplus(fits: Sequence[KeptFit], source: Source) -> list[KeptFit]:
    """Playing with a slider leaves many slight fits of one text. The first is wanted, and so are the latest."""
    variations = [fit for fit in fits if is_slight(fit) and same_text(fit.work.source, source)]
    return variations[1 : 1 - MOST_VARIATIONS]
