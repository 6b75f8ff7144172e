"""python -m benchmarks.backtest INPUT...: predict deep cascades from two calls, and print the table in Markdown.

Each INPUT is a data set of its own, with four or more calls on labelled items.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from jurybox.analyses import ANALYSES
from jurybox.analyses.study import Study
from jurybox.formatting import percent
from jurybox.ingest import load
from jurybox.report.model import Row
from jurybox.settings import Settings

_HEADER = ("Verifier", "Wrong items", "Calls", "Observed", "Predicted from two calls", "If independent")


def _with_interval(row: Row) -> str:
    return f"{percent(row.value, 2)} ({percent(row.low, 2)} to {percent(row.high, 2)})"


def _lines(source: Path) -> Iterator[Sequence[str]]:
    settings = Settings()
    rows = Study(load([source], settings), settings, ANALYSES).section("cascades").metrics
    for predicted in rows:
        if predicted.metric == "cascade.backtest_predicted" and predicted.value is not None:
            beside = {row.metric: row for row in rows if row.scope == predicted.scope}
            yield (
                str(predicted.scope["judge"]),
                f"{predicted.n:,}",
                str(predicted.scope["k"]),
                _with_interval(beside["cascade.moment"]),
                _with_interval(predicted),
                percent(beside["cascade.backtest_independent"].value, 2),
            )


def table(sources: Sequence[Path]) -> str:
    lines = [_HEADER, ("---", *["---:"] * 5), *(line for source in sources for line in _lines(source))]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path)
    print(table(parser.parse_args().inputs))
