"""Follow docs/walkthrough.md and draw its pictures. It needs Chromium, pdflatex and pdftoppm on PATH."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent
PICTURES = DOCS / "pictures"

TABLE_PAGE = r"""\documentclass{article}
\usepackage[paperwidth=17cm,paperheight=6.3cm,margin=4mm]{geometry}
\usepackage{booktabs,graphicx}
\pagestyle{empty}\setlength{\parindent}{0pt}\setlength{\parskip}{2mm}
\begin{document}
%s
\end{document}
"""


def blocks(language: str) -> list[str]:
    """The walk-through's fenced blocks in this language, in order."""
    page = (DOCS / "walkthrough.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def follow_walkthrough(folder: Path, steps: int | None = None) -> str:
    """Run its first steps, or all, under `folder`. What they print, with "FAILED status command" for each failure."""
    clone = folder / "jurybox"
    shutil.copytree(DOCS.parent / "data/simulated", clone / "data/simulated")
    script = [
        f'jurybox() {{ {shlex.quote(sys.executable)} -m jurybox "$@" || echo "FAILED $? jurybox $*"; }}',
        """trap 'echo "FAILED $? $BASH_COMMAND"' ERR""",
        *blocks("sh")[:steps],
    ]
    return subprocess.check_output(
        ["bash", "-c", "\n".join(script)], cwd=clone, stderr=subprocess.STDOUT, encoding="utf-8"
    )


def _photograph(name: str, path: Path, top: int, bottom: int) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-lcd-text"])
        page = browser.new_page(viewport={"width": 1160, "height": bottom}, device_scale_factor=0.8)
        page.goto(path.as_uri())
        page.wait_for_timeout(3000)  # for the charts
        page.screenshot(path=PICTURES / f"{name}.png", clip={"x": 0, "y": top, "width": 1160, "height": bottom - top})


def _typeset(paper: Path) -> None:
    (paper / "table.tex").write_text(TABLE_PAGE % blocks("latex")[0], encoding="utf-8")
    subprocess.check_output(["pdflatex", "-halt-on-error", "-interaction=batchmode", "table"], cwd=paper)
    subprocess.check_call(
        ["pdftoppm", "-png", "-gray", "-singlefile", "-r", "130", "table.pdf", PICTURES / "table"], cwd=paper
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as early, tempfile.TemporaryDirectory() as late:
        follow_walkthrough(Path(early), steps=2)
        _photograph("overview", Path(early, "my-evals/site/v/v1/index.html"), 0, 640)
        _photograph("judges", Path(early, "my-evals/site/v/v1/judges.html"), 470, 915)
        print(follow_walkthrough(Path(late)))
        _photograph("changes", Path(late, "my-evals/site/changes/v2.html"), 0, 425)
        _typeset(Path(late, "my-evals/bundle/paper"))
