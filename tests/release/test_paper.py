import csv
import dataclasses
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
import yaml

from jurybox.render import latex
from jurybox.render.elements import Cell, Column, TableView
from jurybox.report import storage
from jurybox.report.model import Row
from jurybox.site.paper.latex import headline_macros, paper_tables
from support import jurybox, releases, require, write_jsonl
from support.sites import members, runs, verdicts

AWKWARD = "a_b & 50% #1"
FORMULA = "=1+1"
HOSTILE = "[\\input{x}~^$ é\x1b 模型"
TITLE = 'Ann\'s "study": 100% {new} 🎲'


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """An unpacked bundle of simulated data with awkward names."""
    folder = tmp_path_factory.mktemp("paper")
    records = runs(subject=AWKWARD) + verdicts(judges=(FORMULA, HOSTILE))
    write_jsonl(folder / "data/log.jsonl", [record | {"simulated": True} for record in records])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        jurybox("build", "--version", "v_1", "--title", TITLE)
        jurybox(
            "export", "--all", "--author", "Müller, Zoë", "--author", "R & D", "--url", "https://example.org/a_b%20c#d"
        )
    zipfile.ZipFile(folder / "v_1.zip").extractall(folder / "bundle")
    return folder / "bundle"


@pytest.fixture(scope="module")
def report(bundle):
    return storage.loads((bundle / "site/v/v_1/report.json").read_bytes(), "report.json")


def output_of(*command, folder):
    require(shutil.which(command[0]), f"{command[0]} is not on PATH")
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    return result.stdout


def test_a_paper_with_every_figure_table_and_macro_compiles(bundle, report):
    paper, pdflatex = bundle / "paper", ("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "example")
    output_of(*pdflatex, folder=paper)
    output_of("bibtex", "example", folder=paper)
    output_of(*pdflatex, folder=paper)
    text = " ".join(output_of("pdftotext", "-raw", "example.pdf", "-", folder=paper).split())
    assert re.search(r"subject a.b & 50% #1", text)
    assert f"#1): {report.row('consistency.edit_similarity', subject=AWKWARD).value:.3f} (95%" in text
    assert "[U+6A21][U+578B]" in text and "R & D" in text
    exhibits = len(list(paper.glob("figures/*.pdf"))), len(list(paper.glob("tables/*.tex")))
    assert min(exhibits) > 2 and f"Figure {exhibits[0]}:" in text and f"Table {exhibits[1]}:" in text


def test_figures_have_a_columns_width(bundle):
    figures = sorted(bundle.glob("paper/figures/*.pdf"))
    assert re.search(r"Page size: +240\.9", output_of("pdfinfo", figures[0], folder=bundle))
    assert all('width="240.94pt"' in figure.with_suffix(".svg").read_text(encoding="utf-8") for figure in figures)


def test_simulated_data_says_so_everywhere(bundle):
    patterns = "paper/figures/*.svg", "paper/tables/*", "paper/m*.tex", "paper/*.bib", "CITATION.cff", "README.md"
    for pattern in patterns:
        paths = list(bundle.glob(pattern))
        assert paths and all(b"simulated" in path.read_bytes().lower() for path in paths), pattern


def test_a_name_starting_with_an_equals_sign_stays_text_in_a_spreadsheet(bundle):
    tables = (csv.reader(path.read_text(encoding="utf-8").splitlines()) for path in bundle.glob("csv/**/*.csv"))
    cells = {cell for table in tables for row in table for cell in row}
    assert f"'{FORMULA}" in cells and not any(cell.startswith("=") for cell in cells)


def test_the_citation_holds_the_title_and_authors(bundle):
    citation = yaml.safe_load((bundle / "CITATION.cff").read_bytes())
    assert citation["title"] == TITLE and citation["version"] == "v_1"
    assert citation["authors"] == [{"family-names": "Müller", "given-names": "Zoë"}, {"name": "R & D"}]


def macros_of(report, subjects, **numbers):
    rows = (Row(metric="consistency.pass_rate", scope={"subject": name}, n=5, **numbers) for name in subjects)
    return headline_macros(dataclasses.replace(report, metrics=tuple(rows)))


def test_macros_have_readable_names_and_never_share_one(report):
    subjects = ["gpt-4", "a-b", "a_b", "x", "x low", "模型", "裁判"]
    macros = macros_of(report, subjects, value=0.5, low=0.25, high=0.75)
    assert macros[0].name == "JbConsistencyPassRateGptFour"
    assert list(macros[0].values.values()) == ["50.0%", "25.0%", "75.0%", "25.0% to 75.0%", "5"]
    names = [macro.name + ending for macro in macros for ending in macro.values]
    assert len(set(names)) == len(names) and all(name.isascii() and name.isalpha() for name in names)
    assert "JbConsistencyPassRateAB" not in names


def test_an_undefined_number_does_not_print_as_a_number(report):
    (macro,) = macros_of(report, ["m"], value=None, note="No run was graded.")
    assert macro.values[""] == macro.values["Interval"] == "undefined" and macro.note == "No run was graded."


@pytest.mark.parametrize(
    "text, source",
    [
        (AWKWARD, r"a\_b \& 50\% \#1"),
        ("a--b\n\nc", "a-{}-b c"),
        ("^^5c", r"\textasciicircum{}\textasciicircum{}5c"),
        ("é\0\ud800", r"{\'{e}}{[U+0000]}{[U+D800]}"),
        (latex.with_minus_signs("-0.5 to 1e-05"), r"\ensuremath{-}0.5 to 1e-05"),
    ],
)
def test_text_stays_text(text, source):
    assert latex.escape(text) == source


def test_a_table_longer_than_a_page_comes_in_parts_with_their_own_notes():
    rows = [[Cell(str(index), interval="0 to 1", note="Few." if index == 30 else None)] for index in range(60)]
    parts = list(paper_tables(TableView("long", "Long", [Column("Value", numeric=True)], rows)))
    assert [row[0].lines for part in parts for row in part.rows] == [[str(index)] for index in range(60)]
    assert [(part.id, part.notes) for part in parts] == [
        ("long", {}),
        ("long-part-2", {1: "Few."}),
        ("long-part-3", {}),
    ]


def test_a_table_wider_than_a_page_comes_in_parts_that_each_name_the_row():
    columns = [Column("Rank", numeric=True), Column("Model"), *(Column(f"Figure {n}", numeric=True) for n in range(14))]
    row = [Cell("1"), Cell("a-model"), *(Cell(f"{n}.123456") for n in range(14))]
    parts = list(paper_tables(TableView("wide", "Wide", columns, [row])))
    assert len(parts) == 2 and all(part.rows[0][1].lines == ["a-model"] for part in parts)
    assert [cell.lines[0] for part in parts for cell in part.rows[0][2:]] == [cell.text for cell in row[2:]]


@pytest.mark.slow
def test_a_bundle_leads_with_the_ranking_and_can_add_a_comparison():
    for label, rates in (("v1", (0.5, 0.9, 0.7)), ("v2", (0.5, 0.9, 0.3))):
        records = [
            run | {"cost": 1 + seed + run["run_index"]}
            for seed, (subject, rate) in enumerate(zip("abc", rates, strict=True))
            for run in releases.runs(releases.passes(rate, 30, 2, seed), f"model-{subject}")
        ]
        jurybox("build", write_jsonl(Path(f"{label}.jsonl"), records), "--version", label)
    assert jurybox("export", "v2", "--against", "v1", "--out", "b.zip").exit_code == 0
    files = members("b.zip")
    printed = [name for name in files if name.endswith(".pdf") or name.startswith("paper/tables/")]
    assert len(printed) <= 10 and any("changes-forest" in name for name in printed)
    assert re.findall(r"model-(.)", files["paper/tables/ranking-pass-rate.tex"].decode()) == ["b", "a", "c"]
    assert re.search(r"regressed.*\n?.*model-c", " ".join(files["paper/tables/changes-gating.tex"].decode().split()))
    assert b"30 independent units" in files["paper/methods.tex"] and b"from 0.8 on" in files["paper/methods.tex"]
    assert jurybox("verify", "b.zip").exit_code == 0
