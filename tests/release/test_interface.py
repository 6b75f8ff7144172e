"""A program written against a release keeps working. More than the frozen lists hold is fine, and less is not."""

from ast import literal_eval

import pytest

from support import interface

# A script that jurybox ran itself, which no user's template could replace.
WITHDRAWN = {"templates": {"release/reproduce-0.1.0.py"}}


def needs_less(line, today):
    """Whether a line such as "diff needs ['old', 'new']" is gone only because an argument became optional."""
    name, _, needed = line.partition(" needs ")
    now = [each.partition(" needs ")[2] for each in today if each.startswith(f"{name} needs ")]
    return bool(needed and now) and set(literal_eval(now[0])) <= set(literal_eval(needed))


@pytest.mark.parametrize("part", interface.PARTS)
def test_nothing_released_is_gone(part):
    today = set(interface.PARTS[part]())
    gone = {line for line in interface.released(part) - today if not needs_less(line, today)}
    assert gone == WITHDRAWN.get(part, set())
