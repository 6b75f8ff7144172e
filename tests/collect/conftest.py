import threading
from pathlib import Path

import pytest

from jurybox.produce.collect import calling
from support import jurybox, write_jsonl
from support.model_server import ModelServer


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Also stands in for the default addresses, so that no test can reach a provider or use a real key."""
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for provider in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{provider}_BASE_URL", server.url)
            monkeypatch.delenv(f"{provider}_API_KEY", raising=False)
        monkeypatch.setattr(calling, "FIRST_WAIT", 0.001)
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-0123")
    return "sk-made-up-0123"


@pytest.fixture
def problems():
    return write_jsonl(Path("problems.jsonl"), [{"problem_id": name, "prompt": f"Solve {name}."} for name in "abc"])


@pytest.fixture
def out():
    return Path("out.jsonl")


@pytest.fixture
def run_arguments(server, problems, out):
    """Six calls, one at a time. Later flags override these."""
    return ["run", problems, "--out", out, "--model", "m", "--base-url", server.url, "--repeats", 2, "--concurrency", 1]


@pytest.fixture
def run(run_arguments):
    return lambda *flags: jurybox(*run_arguments, *flags)
