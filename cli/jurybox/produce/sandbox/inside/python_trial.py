"""Try a Python problem's tests on stand-ins for the answer, each of them wrong whatever was asked."""

import builtins

from jurybox.produce.sandbox.inside.canonical import quoted
from jurybox.produce.sandbox.inside.driver import Channel, compiled, error_json, forked
from jurybox.produce.sandbox.inside.python_job import Steps, set_up

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Nonsense(Exception):
    pass


class _EmptyAndFalse:
    """False and empty. None, False and [] would not do, since each is the right answer to something."""

    def __len__(self) -> int:
        return 0

    def __iter__(self) -> "Any":
        return iter(())


class _Record(dict):  # type: ignore[type-arg]
    """It has every key and attribute, so that tests which only look into an answer do not fail it by accident."""

    def __missing__(self, key: object) -> int:
        return 73_409

    def __getattr__(self, name: str) -> int:
        if name.startswith("_"):
            raise AttributeError(name)
        return 73_409


_STAND_INS = (
    ("always returns 73409", 73_409),
    ("always returns -7340.9812", -7340.9812),
    ("always returns 'qzx wrong'", "qzx wrong"),
    ("always returns ['qzx wrong']", ["qzx wrong"]),
    ("always returns {'qzx': 'wrong'}", {"qzx": "wrong"}),
    ("always returns an object whose every field is 73409", _Record(qzx=1, wrong=2)),
    ("always returns an empty, false object", _EmptyAndFalse()),
    ("always raises an exception", _Nonsense()),
)


def run(job: "dict[str, Any]", channel: Channel) -> None:
    """Report the first stand-in that passes the tests, if any, or a module that they lack."""
    scope = set_up(job, channel)
    if scope is None:
        return
    passing, seen = None, []
    for description, value in _STAND_INS:
        ended = forked(lambda value=value: _attempt(job, scope, channel, value), job["timeout"])  # type: ignore[misc]
        passed, entries, missing = ended.value or (False, None, None)
        if missing:
            channel.send("missing", missing)
            break
        seen.append(entries)
        passing = passing or (description if passed else None)
        if passing and len(seen) > 1:
            channel.send("stand_in", quoted(passing))
            # Tests that never look at an answer give all answers one result, which would read as agreement.
            channel.send("same_for_all", "true" if seen[0] == seen[1] else "false")
            break
    channel.send("nothing")


def _attempt(job: "dict[str, Any]", scope: "dict[str, Any]", channel: Channel, value: object) -> "Any":
    """Whether the tests pass, what they saw, and the error if they lack a module."""
    steps = Steps(job, scope, channel)
    try:
        for piece in job["prompt"]:
            exec(compiled(piece), scope)
    except ModuleNotFoundError as absent:
        return False, None, error_json(absent)
    # Tests may rely on the answer to import a module.
    for name in job["modules"]:
        if name not in scope:
            scope[name] = __import__(name)
    unknown = [name for name in job["unbound"] if name not in scope and not hasattr(builtins, name)]
    for name in [*job["asked_for"], *unknown]:
        scope[name] = _stand_in(name, value)
    steps.answer_is_loaded()
    entries = []
    for entry, error in steps.each("tests"):
        entries.append(entry)
        if error is not None:
            return False, entries, error_json(error) if isinstance(error, ModuleNotFoundError) else None
    return True, entries, None


def _stand_in(name: str, value: object) -> object:
    """A function that gives the value or, for a name with a capital, a class whose every method does."""

    def function(*arguments: object, **named: object) -> object:
        if isinstance(value, Exception):
            raise value
        return value

    def method(owner: object, attribute: str) -> object:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return function

    if not name[0].isupper():
        return function
    with_class_methods = type("Anything", (type,), {"__getattr__": method})
    return with_class_methods(name, (), {"__init__": lambda *_, **__: None, "__getattr__": method})
