"""python -m benchmarks.intervals FAMILY... [--studies N] [--worst]: print coverage tables in Markdown."""

import argparse
import importlib
from collections import defaultdict

from benchmarks.intervals.harness import Coverage, measure


def _cell(result: Coverage) -> str:
    if not result.defined:
        return "undefined"
    text = f"{100 * result.share:.1f}"
    text = text if result.on_target else f"**{text}**"
    return (
        text
        + ("†" if 2 * result.noted > result.defined else "")
        + (f" (of {result.defined})" if result.defined < 0.95 * result.studies else "")
    )


def _markdown(lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def table(results: list[Coverage]) -> str:
    """The coverage of every metric in every scenario, with a column for each size."""
    sizes = sorted({result.units for result in results})
    cells: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for result in sorted(results, key=lambda result: result.metric):
        cells[result.metric, result.scenario + (" (boundary)" if result.boundary else "")][result.units] = _cell(result)
    lines = [["metric", "scenario", *(f"{size:,} units" for size in sizes)], ["---"] * 2 + ["---:"] * len(sizes)]
    lines += [[f"`{metric}`", name, *(row.get(size, "") for size in sizes)] for (metric, name), row in cells.items()]
    return _markdown(lines)


def worst_table(results: list[Coverage]) -> str:
    """Each metric's lowest coverage and where it was measured, as docs/intervals.md shows it."""
    lines = [["Metric", "Lowest", "Scenario", "Units"], ["---", "---:", "---", "---:"]]
    for metric in sorted({result.metric for result in results if result.defined}):
        measured = [result for result in results if result.metric == metric and result.defined]
        worst = min(measured, key=lambda result: result.share)
        mark = "‡" if any(result.too_wide for result in measured) else ""
        lines.append([f"`{metric}`{mark}", _cell(worst), worst.scenario, f"{worst.units:,}"])
    return _markdown(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description="Bold marks a missed target; † that most reports carry a caveat.")
    parser.add_argument("families", nargs="+", help="modules in benchmarks/intervals that offer scenarios()")
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the scenarios whose name holds this text")
    parser.add_argument("--worst", action="store_true", help="one row a metric; ‡ marks one that is too wide somewhere")
    options = parser.parse_args()
    for family in options.families:
        scenarios = importlib.import_module(f"benchmarks.intervals.{family}").scenarios()
        chosen = [scenario for scenario in scenarios if options.only in scenario.name]
        results = [result for scenario in chosen for result in measure(scenario, options.studies, options.seed)]
        print(f"### {family}\n\n{(worst_table if options.worst else table)(results)}\n", flush=True)


if __name__ == "__main__":
    main()
