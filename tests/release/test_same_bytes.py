import os
import subprocess
import sys

import pytest

from support import write_jsonl
from support.sites import contents, runs, verdicts

MACHINES = {
    "plain": {"TZ": "UTC", "LC_ALL": "C.UTF-8", "PYTHONHASHSEED": "1", "OPENBLAS_NUM_THREADS": "1"},
    "a deeper/földer": {
        "TZ": "Pacific/Kiritimati",
        "LC_ALL": "POSIX",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONUTF8": "0",
        "PYTHONHASHSEED": "2",
        "OPENBLAS_NUM_THREADS": "4",
    },
}


@pytest.mark.slow
def test_a_version_has_the_same_bytes_wherever_and_however_it_is_built(tmp_path):
    versions = []
    for name, variables in MACHINES.items():
        folder = tmp_path / name
        write_jsonl(folder / "data/runs.jsonl", runs(subject="模型") + runs(1, subject="other"))
        write_jsonl(folder / "data/verdicts.jsonl", verdicts(repeats=4))
        # One build names its inputs from inside the project, and the other from afar.
        place = [] if name == "plain" else [folder / "data", "--out", folder / "site"]
        subprocess.run(
            [sys.executable, "-m", "jurybox", "build", *place, "--workers", variables["OPENBLAS_NUM_THREADS"]],
            cwd=tmp_path if place else folder,
            env={**os.environ, **variables, "XDG_CACHE_HOME": str(folder / "cache")},
            check=True,
            capture_output=True,
        )
        versions.append(contents(folder / "site/v"))
    one, other = versions
    assert [name for name in {**one, **other} if one.get(name) != other.get(name)] == []
    assert all(any(family in content for content in one.values()) for family in (b"panel.n_eff", b"cascade.rho_v"))
