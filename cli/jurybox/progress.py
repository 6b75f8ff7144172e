"""Progress and warnings from any layer. Silent unless a caller, such as the command line, installs a listener."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

Advance = Callable[[int], None]


class Listener(Protocol):
    """Shows progress and warnings to the user."""

    def task(self, description: str, total: int | None) -> AbstractContextManager[Advance]: ...

    def warn(self, message: str) -> None: ...


_listeners: list[Listener] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send progress and warnings to this listener inside the block."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def task(description: str, total: int | None = None) -> Iterator[Advance]:
    """Yield a function that takes the number of steps just done."""
    if not _listeners:
        yield lambda steps: None
        return
    with _listeners[-1].task(description, total) as advance:
        yield advance


def warn(message: str) -> None:
    """Pass a warning to the listener, if there is one."""
    if _listeners:
        _listeners[-1].warn(message)
