import json
from collections import OrderedDict, deque
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurybox.produce.sandbox.inside.canonical import canonical


def strict(value):
    return json.loads(canonical(value), parse_constant=pytest.fail)


class Node:
    def __init__(self, value, following=None):
        self.value, self.following = value, following


@dataclass
class Bag:
    things: set


def chain(length, last):
    node = Node(last)
    for _ in range(length):
        node = Node(0, node)
    return node


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({8, 0}, {0, 8}),
        (Bag({8, 0}), Bag({0, 8})),
        ({"a": 1, 2: 3}, OrderedDict([(2, 3), ("a", 1)])),
        (float("nan"), -float("nan")),
        (-0.0, 0),
        (Node(1), Node(1)),
        pytest.param(repr(Node(1)), repr(Node(2)), id="addresses"),
        (np.arange(3), [0, 1, 2]),
        ([0.1 + 0.2] * 5000, [0.3] * 5000),
    ],
)
def test_equal_values_agree(one, other):
    assert strict(one) == strict(other)


def test_different_values_differ():
    values = [
        None,
        True,
        1,
        "1",
        b"1",
        [1],
        (1,),
        {1},
        deque([1]),
        {1: 1},
        {"1": 1},
        {"$set": [1]},
        1j,
        Node(1),
        Node(2),
    ]
    values += [float("nan"), float("inf"), -float("inf"), "nan", 2**53 + 1, 2**53 + 2, 10**5000, 10**5000 + 1]
    values += [[0] * 10**4 + [end] + [0] * 10**4 for end in (1, 2)] + [chain(100, 1), chain(100, 2), "\ud800", "\ud801"]
    texts = [json.dumps(strict(value)) for value in values]
    assert len(set(texts)) == len(values)
    assert max(map(len, texts)) < 2100


def test_cycles_and_hostile_objects_still_give_json():
    class Unprintable:
        def __repr__(self):
            raise ValueError

    loop = []
    loop.append(loop)
    assert strict(loop) == [{"$cycle": True}]
    assert strict(Unprintable()) == {"$unreadable": "Unprintable: ValueError"}
    assert "$unreadable" in strict(chain(5000, 1))


PLAIN = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**53), 2**53)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('ab"\\é', max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(PLAIN)
def test_plain_json_is_itself(value):
    assert strict(value) == value
