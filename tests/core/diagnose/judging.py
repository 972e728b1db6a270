"""Verdicts with no exact answer to go by, so that each check must find its fault by itself."""

from gibbs_core.diagnose.quantities import quantities
from gibbs_core.diagnose.report import report
from gibbs_core.diagnose.trail import Ends
from gibbs_core.exact.answer import Unknown
from gibbs_core.updates.schemes import default_scheme
from tests.support import sample


def judged(run):
    target = run.target
    return report(target, run.settings, Unknown(), run.kept(), quantities(target.model), ends=Ends.of(run))


def verdict(target, **settings):
    return judged(sample(target, **{"draws": 2000, "chains": 4, "scheme": default_scheme(target), **settings})).verdict


def assert_names(found, *words):
    assert found.ok is False, found.text
    assert any(all(word in reason for word in words) for reason in found.reasons), found.reasons


def assert_no_cause(found):
    """It passes, or else wants only a longer run."""
    assert all("R-hat" in reason or "worth only" in reason for reason in found.reasons), found.reasons
