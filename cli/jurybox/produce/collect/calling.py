"""Make many calls: a few at a time, with retries, within a budget, and without dropping an answer on Ctrl-C."""

import hashlib
import json
import random
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from jurybox import progress
from jurybox.produce.collect.keys import Redactor, keys_in
from jurybox.replies.bodies import Reply
from jurybox.settings.produce import CallSettings, ModelSettings

FIRST_WAIT = 0.5
_LONGEST_BACKOFF = 60


class CallFailed(Exception):
    """This call gave no answer. Others may."""

    cost = 0.0
    """What the attempt was charged all the same."""


class Transient(CallFailed):
    """Worth another attempt, after `wait` seconds if the server named a time."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Unreachable(Transient):
    """Nothing answers at the address. Once the retries are spent, other calls need not try."""


class ModelUnusable(Exception):
    """No call to this model can succeed until the user mends something: the key, the quota, a parameter."""


class Responder(ABC):
    """A subject or a judge: a server or a command. `ask` may be called from many threads."""

    def __init__(self, name: str, settings: ModelSettings, params: dict[str, Any]) -> None:
        self.name = name
        self.settings = settings
        self.params = params
        """What shapes the answers: no address, path or key to the server."""
        self.secrets = list(keys_in([settings.extra, settings.command]))
        self.redact = Redactor(self.secrets)
        """Hides its keys, and those of the others in its job, in whatever is recorded or shown."""

    def digest(self, prompt: str) -> str:
        """Differs between requests that must not be mixed under one key."""
        request = json.dumps([self.params, self.settings.command, prompt], sort_keys=True)
        return hashlib.sha256(request.encode()).hexdigest()[:16]

    @abstractmethod
    def prepare(self) -> None:
        """Get ready to be asked, or raise JuryboxError. A dry run does not come this far."""

    @abstractmethod
    def ask(self, call: "Call") -> Reply:
        """Make one attempt. Raises CallFailed or ModelUnusable."""

    @abstractmethod
    def close(self) -> None:
        """Abandon whatever is in flight."""


@dataclass(frozen=True)
class Call:
    """One prompt for one responder. `key` tells it from every other call in the output file."""

    key: tuple[Any, ...]
    fields: Mapping[str, Any]
    """The part of its record that is known beforehand."""
    responder: Responder
    prompt: str
    files: Mapping[str, str] = field(default_factory=dict)
    """For a command's folder."""
    schema: dict[str, Any] | None = None
    """A JSON schema for the reply, where the server offers that. The prompt has to work without it too."""


@dataclass(frozen=True)
class Outcome:
    """What came of a call after its retries: a reply, or else an error."""

    reply: Reply | None
    error: str | None
    timestamp: str
    elapsed_ms: int
    """Of the last attempt alone, without the waits before it."""
    wasted: float
    """The cost of the attempts that gave no answer."""


@dataclass
class Tally:
    """What has come of a job's calls so far, for the closing summary."""

    spent: float = 0.0
    """The costs in the file, old and new."""
    answered: int = 0
    failures: Counter[str] = field(default_factory=Counter)
    """By message."""
    refusals: dict[str, str] = field(default_factory=dict)
    """Why a responder cannot be asked any more, by its name."""
    limit_reached: str | None = None


class Caller:
    """Hands each call's outcome to `keep`, one at a time. The tally counts them, and says why any were not made."""

    def __init__(self, limits: CallSettings, tally: Tally, keep: Callable[[Call, Outcome], None]) -> None:
        self._tally = tally
        self._limits = limits
        self._keep = keep
        self._started = tally.answered + tally.failures.total()
        self._not_before: dict[str, float] = {}
        self._stopping = threading.Event()
        self._abandoned = False
        self._lock = threading.Lock()
        self._crash: BaseException | None = None

    def make(self, calls: Sequence[Call]) -> None:
        """Make the calls in order, until all are made or a limit is reached."""
        waiting = iter(calls)
        # Events, since an interrupted Thread.join can take a running thread for a finished one.
        ended = [threading.Event() for _ in range(min(self._limits.concurrency, len(calls)))]
        with progress.task("Calling", len(calls)) as advance, _ending_on_termination():
            try:
                for event in ended:
                    threading.Thread(target=self._work, args=(waiting, advance, event), daemon=True).start()
                _wait_for(ended)
            except KeyboardInterrupt:
                self._stopping.set()
                progress.warn("Waiting for the calls in flight. Press Ctrl-C again to abandon them.")
                _wait_for(ended)
                raise
            finally:
                self._stopping.set()
                with self._lock:
                    self._abandoned = True
        if self._crash is not None:
            raise self._crash

    def _work(self, waiting: Iterator[Call], advance: progress.Advance, ended: threading.Event) -> None:
        try:
            while call := self._next(waiting):
                outcome = self._attempts(call)
                with self._lock:
                    if outcome is not None and not self._abandoned:
                        self._keep(call, outcome)
                        self._count(call, outcome)
                        advance(1)
        except BaseException as error:
            self._crash = error
            self._stopping.set()
        finally:
            ended.set()

    def _count(self, call: Call, outcome: Outcome) -> None:
        tally, responder = self._tally, call.responder
        tally.spent += outcome.wasted
        if outcome.reply is None:
            tally.failures[responder.redact(f"{responder.name}: {outcome.error}")] += 1
            return
        tally.answered += 1
        tally.spent += outcome.reply.cost or 0
        if outcome.reply.cost is None and self._limits.budget is not None:
            why = "its reply gives no usage or cost, so the budget cannot hold. Use --max-calls instead of a budget."
            self._refuse(responder, why)

    def _refuse(self, responder: Responder, why: str) -> None:
        self._tally.refusals.setdefault(responder.name, responder.redact(f"{responder.name}: {why}"))

    def _next(self, waiting: Iterator[Call]) -> Call | None:
        with self._lock:
            call = next((call for call in waiting if call.responder.name not in self._tally.refusals), None)
            if call is None or self._stopping.is_set():
                return None
            if self._limits.budget is not None and round(self._tally.spent, 9) >= self._limits.budget:
                self._tally.limit_reached = f"the budget of {self._limits.budget:g}. Raise it to go on"
            elif self._started == self._limits.max_calls:
                self._tally.limit_reached = "the limit on calls"
            else:
                self._started += 1
                return call
            return None

    def _attempts(self, call: Call) -> Outcome | None:
        """None if the call is left for another time."""
        name = call.responder.name
        attempt, wait, wasted = 0, 0.0, 0.0
        while self._await_turn(name, wait):
            timestamp = datetime.now(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
            start = time.monotonic()
            reply, problem = None, None
            try:
                reply = call.responder.ask(call)
            except ModelUnusable as error:
                self._refuse(call.responder, str(error))
                break
            except CallFailed as error:
                wasted += error.cost
                if isinstance(error, Transient):
                    self._hold_back(name, error.wait or 0)
                    if attempt < self._limits.retries:
                        wait = backoff(attempt) if error.wait is None else 0
                        attempt += 1
                        continue
                if isinstance(error, Unreachable):
                    self._refuse(
                        call.responder, f"{error}. Check the base URL, any proxy, and that the server is running."
                    )
                    break
                problem = str(error)
            return Outcome(reply, problem, timestamp, round(1000 * (time.monotonic() - start)), wasted)
        return None

    def _hold_back(self, name: str, seconds: float) -> None:
        """A rate limit is on the account, so every call to that model waits."""
        with self._lock:
            self._not_before[name] = max(self._not_before.get(name, 0), time.monotonic() + seconds)

    def _await_turn(self, name: str, wait: float) -> bool:
        while not self._stopping.wait(wait):
            wait = self._not_before.get(name, 0) - time.monotonic()
            if wait <= 0:
                return name not in self._tally.refusals
        return False


def backoff(attempt: int) -> float:
    """Seconds to wait after a failed attempt, counted from 0. The jitter keeps threads from returning together."""
    return min(FIRST_WAIT * 2.0 ** min(attempt, 20), _LONGEST_BACKOFF) * random.uniform(0.75, 1)


def _wait_for(events: Sequence[threading.Event]) -> None:
    for event in events:
        while not event.wait(0.2):
            pass


@contextmanager
def _ending_on_termination() -> Iterator[None]:
    """Unwind on SIGTERM, so that running commands are ended too."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def end(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    before = signal.signal(signal.SIGTERM, end)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
