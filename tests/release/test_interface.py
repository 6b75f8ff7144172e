"""A program written against a release keeps working. More than the frozen lists hold is fine, and less is not."""

import pytest

from support import interface


@pytest.mark.parametrize("part", interface.PARTS)
def test_nothing_released_is_gone(part):
    assert interface.released(part) - set(interface.PARTS[part]()) == set()
