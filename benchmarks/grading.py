"""How often `grade` passes a wrong answer, fails a right one or finds none, and how far it agrees on MMLU-Pro.

python -m benchmarks.grading cases tests/grading/replies.jsonl
python -m benchmarks.grading mmlu-pro STUDY
python -m benchmarks.grading speed STUDIES [--against OTHER_CHECKOUT]
    python -m benchmarks.grading length
"""

import argparse
import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from jurybox.produce.grading.commitment import Answer
from jurybox.produce.grading.kinds import final_answer, likely_kinds, reference_answer
from jurybox.produce.grading.maths import compare_formulas

TIMED = {"mmlu-pro": "runs", "llmdrift": "march", "cruxeval": "runs", "squad": "runs"}
REPEATED = (
    "1",
    "1, ",
    "a",
    " ",
    "\n",
    "$",
    "*",
    "'",
    "-",
    "{",
    "`",
    "(A) ",
    "\\boxed{",
    "Answer: 5\n",
    "Q: a\n",
    "wait, ",
)


def records(path):
    content = path.read_bytes()
    return [json.loads(line) for line in (gzip.decompress(content) if path.suffix == ".gz" else content).splitlines()]


def outcomes(cases):
    """The cases by whether they are right, and by what came of them: "passed", "failed" or "no answer"."""
    sorted_cases, formulas = defaultdict(list), []
    for case in cases:
        kind = case["answer_kind"] or likely_kinds([[case["reference"]]])[0]
        found = final_answer(case["reply"], kind, prompt=case.get("prompt", ""))
        wanted, case = reference_answer(case["reference"], kind).canonical, case | {"found": found}
        if not isinstance(found, Answer):
            sorted_cases[case["right"], "no answer"].append(case)
        elif kind == "math":
            formulas.append((case, ([wanted], [found.canonical])))
        else:
            sorted_cases[case["right"], "passed" if found.canonical == wanted else "failed"].append(case)
    for (case, _), compared in zip(formulas, compare_formulas([work for _, work in formulas], 1), strict=True):
        sorted_cases[case["right"], "passed" if compared[case["found"].canonical].passed else "failed"].append(case)
    return sorted_cases


def mmlu_pro_agreement(study):
    """For each model, the share of replies in which the choice, or the lack of one, is that of the maintainers."""
    prompts = {each["problem_id"]: each["prompt"] for each in records(study / "problems.jsonl.gz")}
    published = {(each["model"], each["problem_id"]): each["pred"] for each in records(study / "published.jsonl.gz")}
    same, replies = Counter(), Counter()
    for run in records(study / "runs.jsonl.gz"):
        found = final_answer(run["raw_output"], "choice", prompt=prompts[run["problem_id"]])
        letter = found.canonical if isinstance(found, Answer) else None
        same[run["subject"]] += letter == published[run["subject"], run["problem_id"]]
        replies[run["subject"]] += 1
    return {model: same[model] / count for model, count in replies.items()}


def cpu_seconds(checkout, study):
    """The least of three runs of the whole command."""
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            files = [study / "problems.jsonl.gz", study / f"{TIMED[study.name]}.jsonl.gz"]
            command = [sys.executable, "-c", "from jurybox.commands import main; main()", "grade", *files]
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            environment = os.environ | {"PYTHONPATH": str(checkout / "cli")}
            subprocess.run(
                [*command, "--out", "runs.jsonl"], cwd=folder, env=environment, check=True, capture_output=True
            )
            times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times)


def slowest_reply(kind, length):
    """The most CPU seconds that one reply of repeated text takes, and that text."""
    times = []
    for piece in REPEATED:
        reply, start = "It is " + piece * (length // len(piece)) + "x", time.process_time()
        final_answer(reply, kind)
        times.append((round(time.process_time() - start, 2), piece))
    return max(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["cases", "mmlu-pro", "speed", "length"])
    parser.add_argument("path", nargs="?", default=".", type=lambda path: Path(path).resolve())
    parser.add_argument("--against", type=lambda path: Path(path).resolve(), help="another checkout to time")
    arguments = parser.parse_args()
    if arguments.what == "cases":
        for (right, outcome), cases in sorted(outcomes(records(arguments.path)).items()):
            print(f"{'right' if right else 'wrong'}, {outcome}: {len(cases)}")
            for case in cases if right != (outcome == "passed") else ():
                print(f"  {case['reply']!r} for {case['reference']!r}: {case['found']}")
    elif arguments.what == "mmlu-pro":
        for model, share in mmlu_pro_agreement(arguments.path).items():
            print(f"{model}: {share:.1%}")
    elif arguments.what == "length":
        for kind in ("number", "choice", "math", "text", "literal"):
            print(
                kind, *(f"{length:,}: {slowest_reply(kind, length)}" for length in (1_000_000, 4_000_000)), flush=True
            )
    else:
        checkouts = [Path(__file__).parents[1], *filter(None, [arguments.against])]
        for name in TIMED:
            print(name, *(f"{cpu_seconds(checkout, arguments.path / name):.2f} s" for checkout in checkouts))


if __name__ == "__main__":
    main()
