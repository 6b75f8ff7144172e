"""A program written against a release keeps working. More than the frozen lists hold is fine, and less is not."""

import pytest

from support import interface

# A script that jurybox ran itself, which no user's template could replace.
WITHDRAWN = {"templates": {"release/reproduce-0.1.0.py"}}


@pytest.mark.parametrize("part", interface.PARTS)
def test_nothing_released_is_gone(part):
    assert interface.released(part) - set(interface.PARTS[part]()) == WITHDRAWN.get(part, set())
