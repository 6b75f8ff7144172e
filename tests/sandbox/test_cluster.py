import socket
import sys
import threading
import time
from pathlib import Path

import pytest

from jurybox import parallel
from jurybox.errors import JuryboxError
from jurybox.parallel import map_batches
from support import jurybox, write_jsonl
from support.cluster import running_cluster
from support.sandboxes import require_bubblewrap

PROBLEM = {"problem_id": "p", "prompt": "def f(x):\n", "entry_point": "f", "tests": ["assert f(1) == 2"]}
BODY = "    import time\n    time.sleep(0.05)\n    return x + {}"
RUNS = [{"problem_id": "p", "subject": "m", "raw_output": BODY.format(number)} for number in range(20)]


def generations_below(pid):
    children = [child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
    return max((1 + generations_below(child) for child in children), default=0)


def kill_once_busy(worker):
    """Kill a worker while it has a program running, below bubblewrap and the sandbox's first process."""
    while worker.poll() is None:
        try:
            if generations_below(worker.pid) > 2:
                worker.kill()
        except OSError:
            continue
        time.sleep(0.01)


@pytest.mark.slow
def test_a_cluster_through_its_life(tmp_path, monkeypatch):
    """One test, since starting dask costs more than all the checks."""
    require_bubblewrap()
    source = write_jsonl(tmp_path / "in.jsonl", [PROBLEM, *RUNS])

    def execute(name, *flags):
        done = jurybox("execute", source, "--out", tmp_path / name, *flags)
        return (tmp_path / name).read_bytes() if done.exit_code == 0 else done.stderr

    local = execute("local.jsonl")
    assert local.count(b'"passed":true') == 1
    with running_cluster(tmp_path) as cluster:
        on_cluster = ("--scheduler", cluster.address)
        with parallel.connect(cluster.address) as connected:
            assert connected.size() == 2
        assert execute("whole.jsonl", *on_cluster) == local

        killer = threading.Thread(target=kill_once_busy, args=[cluster.workers[0]], daemon=True)
        killer.start()
        assert execute("killed.jsonl", *on_cluster) == local
        assert cluster.workers[0].poll() == -9

        with pytest.raises(ValueError, match="invalid literal"):
            list(map_batches(int, ["1", "x"], scheduler=cluster.address))

        with monkeypatch.context() as patch:
            patch.setattr(parallel, "__version__", "99.0")
            assert "Install version 99.0 on every worker" in execute("other.jsonl", *on_cluster)

        cluster.workers[1].kill()
        with monkeypatch.context() as patch:
            patch.setattr(parallel, "WORKER_WAIT_SECONDS", 0.5)
            assert "has no workers" in execute("empty.jsonl", *on_cluster)

        cluster.add_workers(1, PATH=str(tmp_path))
        refusal = execute("refused.jsonl", *on_cluster)
        assert "on a worker of" in refusal
        assert "bubblewrap is not installed" in refusal
        assert not (tmp_path / "refused.jsonl").exists()

        def batches_that_outlive_the_scheduler():
            yield 0
            cluster.scheduler.kill()
            yield from [0.1] * 50

        monkeypatch.setattr(parallel, "WORKER_WAIT_SECONDS", 0.5)
        with pytest.raises(JuryboxError, match="the cluster at"):
            list(map_batches(time.sleep, batches_that_outlive_the_scheduler(), scheduler=cluster.address))


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(JuryboxError, match="cannot reach a dask scheduler"):
            list(map_batches(abs, [1], scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}"))


def test_a_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(JuryboxError, match=r"dask\[distributed\]"):
        list(map_batches(abs, [1], scheduler="unused"))
