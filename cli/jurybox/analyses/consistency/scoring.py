"""Every cell's scores: from the cache, in this process, or in batches that workers score."""

import hashlib
import math
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import rapidfuzz
from numpy.typing import NDArray

from jurybox import cache, parallel, progress, resources
from jurybox.analyses.consistency.answers import Answers, CellLines, call_sequences, take_cell
from jurybox.analyses.consistency.declaration import SCORES, ConsistencySettings
from jurybox.arrays import Ints
from jurybox.code.extract import extract_code
from jurybox.code.symbols import as_symbols
from jurybox.code.tokens import characters
from jurybox.stats import similarity
from jurybox.stats.resampling import generator

if TYPE_CHECKING:  # workers import this module, and need none of what a study brings
    from jurybox.analyses.study import Study

LANGUAGES = ("text", "python", "sql")
BASES = (None, "result", "passed")
LONGEST_SEQUENCE = 400_000
"""Past this many tokens or characters even one pair takes too long, and only the beginnings are compared."""
_LONGEST_CODE = 2_000_000
_OUTPUT_SCORES = (similarity.modal_share, similarity.entropy_score, similarity.agreeing_pairs)
_UNDEFINED = [similarity.PairMean(math.nan, False)] * 2

RECORD = np.dtype(
    [
        *((score, "<f8") for score in SCORES),
        ("language", "u1"),
        ("basis", "u1"),
        ("ungrouped", "<u4"),
        ("textless", "<u4"),
        ("crashes", "<u4"),
        ("sampled", "?"),
        ("cut", "?"),
    ]
)
"""One cell's scores, NaN where undefined, and how they were reached."""
UNSCORED = np.array((*[math.nan] * len(SCORES), 0, 0, 0, 0, 0, False, False), dtype=RECORD)
_BATCH_EFFORT = 3_000_000
"""About a tenth of a second."""
_EFFORT_WORTH_WORKERS = 30_000_000

MOST_CACHE_BYTES = 256_000_000
_CACHE_FOLDER = "cells"
_KEY_BYTES = 16
_SPARE_ENTRIES = 20_000
"""Kept beside those in use, for other releases and projects with a subject of the same name."""


class Rules(NamedTuple):
    """The settings that a cell's scores depend on."""

    unit: str
    tolerance: float
    max_pairs: int
    long_answer: int
    seed: int


def score_cells(rules: Rules, cells: Sequence[CellLines]) -> bytes:
    """A `RECORD` for each cell, which must have two runs. Workers run this, so it needs nothing but its arguments."""
    answers = [Answers.of(cell) for cell in cells]
    by_language: dict[str, list[int]] = defaultdict(list)
    for place, cell in enumerate(answers):
        by_language[cell.language].append(place)
    records = np.zeros(len(cells), dtype=RECORD)
    for language, places in by_language.items():
        codes = [_codes(answers[place]) for place in places]
        # One step for all cells and then the next: taking turns would push each out of the processor's cache.
        symbols = list(as_symbols(codes, language))
        for place, code, tokens in zip(places, codes, symbols, strict=True):
            records[place] = _score(answers[place], code, tokens, rules)
    return records.tobytes()


def _codes(answers: Answers) -> list[str]:
    return [extract_code(text, answers.language, answers.cell.entry_point)[:_LONGEST_CODE] for text in answers.texts]


def _score(answers: Answers, codes: list[str], tokens: list[str], rules: Rules) -> tuple[float, ...]:
    rng = partial(generator, rules.seed, "pairs", answers.cell.problem_id)
    mean = partial(similarity.mean_similarity, max_pairs=rules.max_pairs, rng=rng, long=rules.long_answer)
    identities = answers.identities()

    exact, wording, cut = math.nan, _UNDEFINED, False
    if len(codes) >= 2:
        edited = [characters(code, answers.language) for code in codes] if rules.unit == "characters" else tokens
        cut = max(map(len, edited)) > LONGEST_SEQUENCE or max(map(len, codes)) == _LONGEST_CODE
        if cut:
            edited, tokens = ([sequence[:LONGEST_SEQUENCE] for sequence in side] for side in (edited, tokens))
        exact = similarity.agreeing_pairs(Counter(identities).values())
        wording = [mean(edited, similarity.EDIT), mean(tokens, similarity.SEQUENCE)]

    calls, tools = [run.tool_calls for run in answers.runs], _UNDEFINED
    if calls.count(None) < len(calls):
        tools = [mean(sequences, similarity.SEQUENCE) for sequences in call_sequences(calls)]

    basis, groups = answers.output_groups(rules.tolerance)
    sizes = Counter(groups)
    ungrouped = sizes.pop(None, 0)
    grouped = len(groups) - ungrouped >= 2
    return (
        exact,
        *[mean.value for mean in wording],
        *[score(sizes.values()) if grouped else math.nan for score in _OUTPUT_SCORES],
        *[mean.value for mean in tools],
        answers.majority_pass(groups) if basis == "result" else math.nan,
        math.nan,  # The share with no answer needs no second run, so find_cells fills it in.
        LANGUAGES.index(answers.language),
        BASES.index(basis) if grouped else 0,
        ungrouped if grouped else 0,
        len(answers.runs) - len(identities),
        sum(group < 0 for group in sizes if group is not None),
        bool(answers.cell.digested) or any(mean.sampled for mean in wording + tools),
        cut,
    )


def _effort(cell: CellLines) -> float:
    """Reading grows with the text; comparing also with the number of runs and with their length."""
    size, runs = sum(map(len, cell.lines)), len(cell.lines)
    return size * (1 + min(runs, 200) / 30 + size / 100_000)


def _batches(cells: Iterable[CellLines], effort: float) -> Iterator[list[CellLines]]:
    """Cells up to the one that brings the batch to `effort`."""
    batch: list[CellLines] = []
    total = 0.0
    for cell in cells:
        batch.append(cell)
        total += _effort(cell)
        if total >= effort:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch


def _scored(study: "Study", rules: Rules, cells: Iterator[CellLines]) -> Iterator[bytes]:
    """Each cell's record, in order. Little work stays in this process, since workers take a while to start."""
    workers, scheduler = study.settings.workers, study.settings.scheduler
    first = next(_batches(cells, _EFFORT_WORTH_WORKERS), [])
    if not first:
        return
    if scheduler is None and sum(map(_effort, first)) < _EFFORT_WORTH_WORKERS:
        workers = 1
    batches = _batches(chain(first, cells), _BATCH_EFFORT)
    for records in parallel.map_batches(partial(score_cells, rules), batches, workers=workers, scheduler=scheduler):
        for at in range(0, len(records), RECORD.itemsize):
            yield records[at : at + RECORD.itemsize]


def cell_scores(study: "Study", starts: Ints) -> NDArray[np.void]:
    """A `RECORD` for each cell, given each one's first row among the runs."""
    settings, runs = study.settings.of(ConsistencySettings), study.dataset.runs
    if len(starts) == len(runs):
        # One run a cell, as on most leaderboards, leaves nothing to compare and no text to read.
        return np.repeat(UNSCORED, len(starts))
    rules = Rules(settings.unit, settings.tolerance, settings.max_pairs, settings.long_answer, study.settings.seed)
    caches = {name: _ScoreCache(name, rules) for name in runs.subject.names if study.settings.cache}
    records = [UNSCORED.tobytes()] * len(starts)
    keys: dict[str, dict[bytes, int]] = {name: {} for name in caches}
    waiting: deque[int] = deque()

    def unscored(advance: progress.Advance) -> Iterator[CellLines]:
        lines, answered = runs.records.in_turn(0, len(runs)), (~runs.failed).tolist()
        for index, (start, stop) in enumerate(pairwise([*starts.tolist(), len(runs)])):
            subject, problem_id = str(runs.subject.name(start)), str(runs.problem.name(start))
            cell = take_cell(study, problem_id, lines, answered[start:stop])
            record = records[index] if len(cell.lines) < 2 else None
            if record is None and caches:
                key = _cell_key(cell)
                keys[subject][key] = index
                record = caches[subject].records.get(key)
            if record is None:
                waiting.append(index)
                yield cell
            else:
                records[index] = record
                advance(1)

    with progress.task("Comparing runs", len(starts)) as advance:
        for record in _scored(study, rules, unscored(advance)):
            records[waiting.popleft()] = record
            advance(1)
    for subject, subject_cache in caches.items():
        subject_cache.save({key: records[index] for key, index in keys[subject].items()})
    if caches:
        _prune_cache()
    return np.frombuffer(b"".join(records), dtype=RECORD)


class _ScoreCache:
    """One subject's records from earlier builds. They share a file, since opening one takes longer than scoring."""

    def __init__(self, subject: str, rules: Rules) -> None:
        code = (resources.code_digest(), rapidfuzz.__version__, sys.version_info[:2])
        digest = hashlib.sha256(ascii((code, rules, subject)).encode()).hexdigest()
        self._name = f"{_CACHE_FOLDER}/{digest[:32]}"
        stored, step = cache.read(self._name) or b"", _KEY_BYTES + RECORD.itemsize
        self.records = {
            stored[at : at + _KEY_BYTES]: stored[at + _KEY_BYTES : at + step] for at in range(0, len(stored), step)
        }

    def save(self, in_use: dict[bytes, bytes]) -> None:
        if in_use.keys() <= self.records.keys():
            return
        spare = islice((entry for entry in self.records.items() if entry[0] not in in_use), _SPARE_ENTRIES)
        cache.write(self._name, b"".join(key + record for key, record in (*in_use.items(), *spare)))


def _cell_key(cell: CellLines) -> bytes:
    digest = hashlib.sha256(ascii((cell.language, cell.entry_point, len(cell.lines))).encode())
    digest.update(b"\n".join(cell.lines + cell.digested))
    return digest.digest()[:_KEY_BYTES]


def _prune_cache() -> None:
    """Delete the files written longest ago until the rest fit."""
    with suppress(OSError, RuntimeError):
        files = [(path.stat(), path) for path in (cache.folder() / _CACHE_FOLDER).iterdir() if path.is_file()]
        size = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
            size += status.st_size
            if size > MOST_CACHE_BYTES:
                path.unlink()
