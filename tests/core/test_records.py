import copy
import dataclasses
import pickle
from functools import cached_property

import pytest

from gibbs_core import records


@records.dataclass(frozen=True)
class Kept:
    x: int


@pytest.fixture(params=[dataclasses.dataclass, records.dataclass], ids=["standard", "ours"])
def dataclass(request):
    return request.param


def test_fields_decide_equality_hash_and_repr(dataclass):
    @dataclass(frozen=True)
    class Point:
        x: int
        y: int = 2
        note: str = dataclasses.field(default="", compare=False, repr=False)

    assert Point(1) == Point(1, 2, "other") != Point(1, 3)
    assert Point(1) != (1, 2)
    assert hash(Point(1, note="other")) == hash((1, 2))
    assert repr(Point(1)).endswith(".Point(x=1, y=2)")
    assert dataclasses.replace(Point(1), y=5) == Point(1, 5)


def test_nothing_can_be_changed_but_a_property_can_be_cached(dataclass):
    @dataclass(frozen=True, eq=False)
    class Point:
        x: int = 0

        @cached_property
        def twice(self):
            return [2 * self.x]

    point = Point(1)
    for change in (lambda: setattr(point, "x", 2), lambda: setattr(point, "y", 2), lambda: delattr(point, "x")):
        with pytest.raises(dataclasses.FrozenInstanceError):
            change()
    assert point.twice is point.twice == [2]
    assert len({point, Point(1)}) == 2


def test_a_class_of_no_fields_or_with_its_own_methods(dataclass):
    @dataclass(frozen=True)
    class Empty:
        def __repr__(self):
            return "empty"

    assert [repr(empty) for empty in {Empty(), Empty()}] == ["empty"]


def test_fields_can_be_inherited(dataclass):
    @dataclass(frozen=True)
    class More(Kept):
        y: int

    assert More(1, 2) == More(1, 2) != More(1, 3)
    assert More(1, 2) != Kept(1)


def test_it_can_be_copied_and_pickled():
    assert copy.deepcopy(Kept(1)) == pickle.loads(pickle.dumps(Kept(1))) == Kept(1)
