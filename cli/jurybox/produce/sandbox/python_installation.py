"""What the sandbox must know of the Python that runs the code."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from jurybox.errors import JuryboxError

_OLDEST = [3, 9]
_DESCRIBE = """
import importlib.util, json, site, sys
print()
print(json.dumps([sys.version_info[:2], importlib.util.MAGIC_NUMBER.hex(), sys.executable, sys.path,
                  [sys.prefix, sys.base_prefix, sys.base_exec_prefix], site.getusersitepackages()]))
"""


@dataclass(frozen=True)
class PythonInstallation:
    executable: str
    path: tuple[str, ...] = ()
    """Its `sys.path`. Empty: the standard library, wherever the interpreter finds it."""
    folders: tuple[str, ...] = ()
    """What must be visible for it to run."""
    shares_bytecode: bool = False
    """It can run what this process compiles."""


def find_python(name: str | None) -> PythonInstallation:
    """The named interpreter with its packages, or else this one with none."""
    if name is None:
        own = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
        return PythonInstallation(str(own), (), _libraries([sys.base_prefix, sys.base_exec_prefix]), True)
    found = shutil.which(str(Path(name).expanduser()) if name.startswith("~") else name)
    if found is None:
        raise JuryboxError(f"no interpreter '{name}'. Give --python a path such as .venv/bin/python.")
    try:
        answer = subprocess.run(
            [found, "-E", "-c", "import sys; del sys.path[0]" + _DESCRIBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
        )
        version, magic, executable, path, prefixes, user_packages = json.loads(answer.stdout.splitlines()[-1])
    except (OSError, ValueError, TypeError, IndexError, subprocess.TimeoutExpired):
        version = [0, 0]
    if version < _OLDEST:
        raise JuryboxError(f"'{name}' does not run as Python 3.9 or later. Give --python another interpreter.")
    folders = _libraries(prefixes) + ((user_packages,) if user_packages in path else ())
    # An editable install points into the user's own files, which stay out of sight.
    visible = [entry for entry in path if Path(entry).exists() and any(map(Path(entry).is_relative_to, folders))]
    return PythonInstallation(
        os.path.realpath(executable), tuple(visible), folders, magic == importlib.util.MAGIC_NUMBER.hex()
    )


def _libraries(prefixes: list[str]) -> tuple[str, ...]:
    """Only the library folders: a prefix can be a home or a project."""
    places = [place for prefix in prefixes for place in (Path(prefix), Path(prefix).resolve())]
    folders = [place / name for place in places for name in ("lib", "lib64", "local/lib")]
    return tuple(dict.fromkeys(str(folder) for folder in folders if folder.is_dir()))
