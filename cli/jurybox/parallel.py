"""Run batches of independent work on this machine's cores, or on a dask.distributed cluster."""

import contextlib
import importlib
import itertools
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from jurybox._version import __version__
from jurybox.errors import JuryboxError

Batch = TypeVar("Batch")
Result = TypeVar("Result")

_RUNNING_PER_WORKER = 2
_HELD_PER_WORKER = 32
"""Finished batches may queue behind a slow one, so that it does not idle the other workers."""

_START = "import sys; sys.path[:] = sys.argv[1:]; from jurybox.parallel import serve; serve()"
# The pool already fills the cores, and starting a BLAS thread per core in every worker is slow.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60
"""How long a cluster may have no worker, at the start or midway, before the work is given up."""
_SEE = "See docs/cluster.md."


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_batches(
    work: Callable[[Batch], Result],
    batches: Iterable[Batch],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Generator[Result, None, None]:
    """Yield `work(batch)` in order, holding only a few batches in memory.

    `work` is a module-level function. Workers share nothing with this process, so a batch carries all its data.
    """
    if scheduler is not None:
        with connect(scheduler) as cluster:
            yield from _in_order((cluster.submit(work, batch) for batch in batches), cluster.size)
        return
    size = workers or cores()
    batches = iter(batches)
    first = list(itertools.islice(batches, min(size, 2)))
    batches = itertools.chain(first, batches)
    if len(first) < 2:
        yield from map(work, batches)
        return
    with contextlib.closing(Pool(size)) as pool:
        yield from _in_order((pool.submit(work, batch) for batch in batches), lambda: size)


def _in_order(submissions: Iterator[Future[Result]], size: Callable[[], int]) -> Iterator[Result]:
    held: deque[Future[Result]] = deque()
    running: set[Future[Result]] = set()
    for future in submissions:
        held.append(future)
        running.add(future)
        if len(running) >= _RUNNING_PER_WORKER * size():
            running = wait(running, return_when=FIRST_COMPLETED).not_done
        while held and (held[0].done() or len(held) >= _HELD_PER_WORKER * size()):
            yield held.popleft().result()
    while held:
        yield held.popleft().result()


class Pool:
    """Fresh interpreters that take pickled work on a pipe. Each thread feeds one, which it starts on first use.

    multiprocessing either forks, which can deadlock beside a progress bar's thread, or imports the caller's script
    again, which fails without a main guard. These workers do neither, and end with their pipe if this process dies.
    """

    def __init__(self, size: int) -> None:
        self._threads = ThreadPoolExecutor(size)
        self._workers: dict[int, subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, work: Callable[[Batch], Result], batch: Batch) -> Future[Result]:
        """A future of `work(batch)`."""
        return self._threads.submit(self._call, pickle.dumps((work, batch), pickle.HIGHEST_PROTOCOL))

    def close(self) -> None:
        """End the workers, whatever they are doing."""
        with self._lock:
            self._closed = True
        for worker in self._workers.values():
            worker.terminate()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers.values():
            with contextlib.suppress(OSError), worker:
                pass

    def _own_worker(self) -> subprocess.Popen[bytes]:
        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                raise RuntimeError("the pool is closed")
            if thread not in self._workers:
                self._workers[thread] = subprocess.Popen(
                    [sys.executable, "-c", _START, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=_ONE_THREAD | dict(os.environ),
                    # Ctrl-C reaches only this process, which then ends the workers in silence.
                    process_group=0,
                )
            return self._workers[thread]

    def _call(self, request: bytes) -> Any:
        worker = self._own_worker()
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(request)
            worker.stdin.flush()
            error, result = pickle.load(worker.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            worker.kill()
            raise JuryboxError(
                f"a worker process ended early (status {worker.wait()}), perhaps for want of memory. "
                "Try fewer with --workers."
            ) from None
        if error is not None:
            raise error
        return result


def serve() -> None:
    """A worker's main loop: answer each request on standard input until that closes."""
    # Unwind rather than die, so that the work in hand can end the processes it started.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit())
    with contextlib.suppress(EOFError, BrokenPipeError), os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        while True:
            work, batch = pickle.load(sys.stdin.buffer)
            try:
                reply = None, work(batch)
            except Exception as error:
                error.add_note(f"In a worker:\n{traceback.format_exc()}")
                reply = error, None  # type: ignore[assignment]
            replies.write(pickle.dumps(reply, pickle.HIGHEST_PROTOCOL))
            replies.flush()


class Cluster:
    """A dask.distributed client whose futures are plain ones, and whose faults are JuryboxErrors."""

    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address
        self._task = _task(__version__)
        self._keys = (f"jurybox-{uuid.uuid4().hex}{number}" for number in itertools.count())
        self._open: dict[Any, Future[Any]] = {}
        self._threads = 0
        self._staffed_at = time.monotonic()

    def size(self) -> int:
        """Threads in the cluster, which may grow and shrink while it works."""
        return max(self._threads, 1)

    def submit(self, work: Callable[[Batch], Result], batch: Batch) -> Future[Result]:
        """A future of `work(batch)`."""
        local: Future[Result] = Future()
        try:
            remote = self._client.submit(self._task, pickle.dumps((work, batch)), key=next(self._keys))
        except Exception as error:
            raise self._lost(error) from None
        self._open[remote] = local
        self._client.loop.add_callback(self._settle, remote)
        return local

    async def count_threads(self) -> None:
        """Dask waits for ever on a cluster that has no workers left, so give up for it."""
        try:
            self._threads = sum((await self._client.scheduler.ncores()).values())
        except (OSError, AttributeError):  # The client drops its scheduler on losing it.
            self._threads = 0
        if self._threads:
            self._staffed_at = time.monotonic()
        elif time.monotonic() - self._staffed_at > WORKER_WAIT_SECONDS:
            for remote in list(self._open):
                if local := self._open.pop(remote, None):
                    local.set_exception(JuryboxError(f"the cluster at {self._address} has no workers. {_SEE}"))

    async def _settle(self, remote: Any) -> None:
        """On the client's loop: dask's one callback thread blocks for good if a client closes during a fetch."""
        try:
            error, result = pickle.loads(await self._client.gather(remote, asynchronous=True))
        except BaseException as failure:  # Dask's cancellation is no Exception.
            error, result = self._lost(failure), None
        if local := self._open.pop(remote, None):
            if error is None:
                local.set_result(result)
            elif isinstance(error, str):
                local.set_exception(JuryboxError(f"on a worker of {self._address}: {error}"))
            else:
                local.set_exception(error)

    def _lost(self, error: BaseException) -> JuryboxError:
        return JuryboxError(f"the cluster at {self._address} lost a batch: {type(error).__name__}: {error}. {_SEE}")


def _task(version: str) -> Callable[[bytes], bytes]:
    """A nested function travels by value, so it runs, and can say what is wrong, where jurybox is not installed."""

    def task(request: bytes) -> bytes:
        try:
            found = importlib.import_module("jurybox._version").__version__
        except ImportError:
            found = None
        if found != version:
            problem = f"jurybox is version {found}" if found else "jurybox is not installed"
            return pickle.dumps((f"{problem}. Install version {version} on every worker.", None))
        work, batch = pickle.loads(request)
        try:
            return pickle.dumps((None, work(batch)))
        except importlib.import_module("jurybox.errors").JuryboxError as error:
            return pickle.dumps((str(error), None))
        except Exception as error:
            return pickle.dumps((error, None))

    return task


@contextlib.contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """The cluster at this address, for the length of the block."""
    try:
        distributed = importlib.import_module("distributed")
    except ImportError:
        raise JuryboxError(f"--scheduler needs dask: pip install 'dask[distributed]'. {_SEE}") from None
    from tornado.ioloop import PeriodicCallback

    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError, ImportError) as error:
        raise JuryboxError(
            f"cannot reach a dask scheduler at {address}: {error}. Check the address, and that it is running. {_SEE}"
        ) from None
    with client:
        cluster = Cluster(client, address)
        client.sync(cluster.count_threads)
        counting = PeriodicCallback(cluster.count_threads, 1000)
        client.loop.add_callback(counting.start)
        try:
            yield cluster
        finally:
            client.loop.add_callback(counting.stop)
