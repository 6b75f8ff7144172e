"""AlpacaEval, FastChat, Arena-Hard and battle logs, in the tools' layouts with made-up values."""

import json

import pytest

from jurybox.records.columns import ABSENT
from jurybox.records.judgements import TIE, A, B
from support import jurybox
from support.reading import as_csv, faults, read, save

BATTLE = {"model_a": "m", "model_b": "n", "winner": "model_a"}
ANNOTATION = {
    "instruction": "Hi.",
    "output_1": "Hello.",
    "generator_1": "base",
    "output_2": "Yo",
    "generator_2": "m",
    "annotator": "weighted_alpaca_eval_gpt4_turbo",
    "preference": 2,
}


def shown_as(a, b, left="[", right="]"):
    marked = "{0}The Start of Assistant {2}'s Answer{1}\n{3}\n{0}The End of Assistant {2}'s Answer{1}"
    return "Hi.\n\n" + "\n\n".join(marked.format(left, right, *answer) for answer in (("A", a), ("B", b)))


MATCH = {
    "question_id": 81,
    "model_1": "n",
    "model_2": "m",
    "g1_winner": "model_1",
    "g2_winner": "model_1",
    "judge": ["gpt-4", "pair-v2"],
    "g1_user_prompt": shown_as("by n", "m"),
    "turn": 1,
}
GAMES = {"question_id": "q", "model": "m", "judge": "j", "games": [{"score": "A>B"}]}


def calls(dataset):
    return list(zip(dataset.preferences.first.tolist(), dataset.preferences.prefers.tolist(), strict=True))


def test_alpaca_eval():
    tokens = [{"token": "m", "logprob": -0.3}, {"token": "M", "logprob": -1.4}]
    chose_the_first = {"raw_completion": {"logprobs": {"content": [{"top_logprobs": tokens}]}}}
    rows = [{"preference": 1.75} | chose_the_first, {"preference": 1.25} | chose_the_first]
    rows += [{"preference": preference} for preference in (1, 0, 1.5, None)]
    rows = [ANNOTATION | row | {"generator_2": f"m{place}"} for place, row in enumerate(rows)]
    dataset = read(save("annotations.json", json.dumps(rows, indent=2)))
    assert calls(dataset) == [(B, B), (A, A), (ABSENT, A), (ABSENT, TIE), (ABSENT, TIE), (ABSENT, ABSENT)]
    assert dataset.preferences.probability[:2].tolist() == [0.75, 0.75] and len(set(dataset.pairs.cluster)) == 1
    assert (dataset.pairs.subject_a.name(0), dataset.pairs.length_a[0], dataset.pairs.length_b[0]) == ("base", 6, 2)


def test_fastchat_pairs_meet_peoples_votes():
    other_turn = {"turn": 2, "judge": ["gpt-4", "pair-math-v1-multi-turn"], "g1_winner": "error", "g2_winner": "error"}
    matches = save("pair.jsonl", [MATCH, MATCH | other_turn | {"g2_judgment": "$ERROR$"}])
    votes = save("human.jsonl", [BATTLE | {"question_id": 81, "turn": 1, "judge": "expert_3"}])
    dataset = read(matches, votes)
    assert calls(dataset) == [(ABSENT, A), (A, B), (B, B), (B, ABSENT)] and len(dataset.pairs) == 2
    assert dataset.preferences.human.tolist() == [True, False, False, False]
    assert (dataset.pairs.subject_b.name(0), dataset.pairs.length_a[0], dataset.pairs.length_b[0]) == ("n", 1, 4)
    assert dataset.preferences.config.names == ["pair-v2"] and [left.count for left in dataset.left_out] == [1]


def test_fastchat_ratings():
    prompt = "### Assistant A:\nfirst\n\n### User:\nMore.\n\n"
    prompt += "### Assistant A:\nabc\n\n<|The End of Assistant A's Conversation"
    row = {"question_id": 81, "model": "m", "judge": ["gpt-4", "single-v1"], "score": -1, "turn": 1}
    second = {"judge": ["gpt-4", "single-v1-multi-turn"], "score": 8.5, "turn": 2, "user_prompt": prompt}
    dataset = read(save("single.jsonl", [row, row | second]))
    assert str(dataset.ratings.rating.tolist()) == "[nan, 8.5]" and dataset.ratings.config.names == ["single-v1"]
    assert dataset.rated.length[1] == 3 and dataset.rated.cluster.tolist() == [0, 0] and not len(dataset.verdicts)


def test_mt_bench_means_are_those_of_fastchats_script():
    """It drops each score of -1, and takes the mean of the rows of each turn and of both."""
    scores = {1: [10, 9, 8, 10, 3, -1], 2: [-1, -1, 4, 6, 2, 5]}
    rows = [
        {"question_id": question, "model": "m", "judge": ["gpt-4", "single-v1"], "score": score, "turn": turn}
        for turn, own in scores.items()
        for question, score in enumerate(own)
    ]
    metrics = json.loads(jurybox("analyze", save("single.jsonl", rows)).stdout)["metrics"]
    means = {row["scope"].get("slice"): row["value"] for row in metrics if row["metric"] == "ratings.mean"}
    assert means == pytest.approx({None: 57 / 9, "turn 1": 40 / 5, "turn 2": 17 / 4})


@pytest.mark.parametrize("version", [1, 2])
def test_arena_hard_undoes_the_swap(version):
    def game(score, *answers):
        prompt = shown_as(*answers, "<|", "|>")
        if version == 1:
            return {"score": score, "judgment": "Why.", "user_prompt": prompt}
        return {"score": score, "judgment": {"answer": "Why."}, "prompt": [{"role": "user", "content": prompt}]}

    scores = [("B>>A", "A>B"), ("A=B", "B>A"), (None, "A<B")]
    rows = [
        {"model": "m", "judge": "j", "games": [game(first, "base", "m"), game(second, "m", "base")]}
        | ({"question_id": place} if version == 1 else {"uid": place, "baseline": "old"})
        for place, (first, second) in enumerate(scores)
    ]
    dataset = read(save("m.jsonl", rows), constants={"subject_a": "old"} if version == 1 else {})
    assert calls(dataset) == [(A, B), (B, B), (A, TIE), (B, A), (A, ABSENT), (B, A)] and not dataset.warnings
    assert (dataset.pairs.subject_a.name(0), dataset.pairs.length_a[0], dataset.pairs.length_b[0]) == ("old", 4, 1)
    assert dataset.preferences.records.fields(0)["rationale"] == "Why."


@pytest.mark.parametrize("form", ["jsonl", "json", "csv", "parquet"])
def test_battles_in_every_form(form):
    rows = [
        {"question_id": 1, "model_a": "m", "model_b": "n", "winner": "model_a", "response_a": "m", "response_b": "nn"},
        {"question_id": 1, "model_a": "n", "model_b": "m", "winner": "model_a", "response_a": "nn", "response_b": "m"},
        {"question_id": 2, **BATTLE, "winner": "tie (bothbad)", "response_a": "m", "response_b": "nn"},
        {"question_id": 3, **BATTLE, "response_a": "m", "response_b": "nn"},
    ]
    rows = [row | {"judge": f"arena_user_{place}", "anony": place < 3} for place, row in enumerate(rows)]
    if form == "parquet":
        pytest.importorskip("pyarrow.parquet").write_table(pytest.importorskip("pyarrow").Table.from_pylist(rows), "b")
    else:
        save("b", {"jsonl": rows, "json": json.dumps(rows, indent=1), "csv": as_csv(rows)}[form])
    dataset = read("b")
    assert calls(dataset) == [(A, A), (B, B), (A, TIE)] and dataset.preferences.human.all()
    assert dataset.pairs.length_b.tolist() == [2, 2] and [left.count for left in dataset.left_out] == [1]


def test_bare_battles_are_each_a_pair_and_go_in_blocks(monkeypatch):
    named = read(save("b.jsonl", [BATTLE] * 600), constants={"judge": "crowd", "human": "true"})
    assert named.preferences.judge.names == ["crowd"] and named.preferences.human.all()
    monkeypatch.setattr("jurybox.ingest.joining.sink.FileSink.entry", None)
    dataset = read("b.jsonl")
    assert len(set(dataset.pairs.cluster)) == 600 and calls(dataset) == calls(named) == [(ABSENT, A)] * 600


@pytest.mark.parametrize(
    ("sound", "change", "field", "word"),
    [
        (BATTLE, {"winner": "skipped"}, "winner", "skipped"),
        (BATTLE, {"winner": 1}, "winner", "1"),
        (MATCH, {"g2_winner": "both"}, "g2_winner", "both"),
        (GAMES, {"games": [{"score": "AB"}]}, "score", "AB"),
        (ANNOTATION, {"preference": 3}, "preference", "3"),
    ],
)
def test_an_unknown_winner_is_named(sound, change, field, word):
    (fault,) = faults(save("log.jsonl", [sound, sound | change]))
    assert (fault.line, fault.field) == (2, field) and word in fault.problem


def test_a_word_may_be_named_as_no_ruling():
    assert calls(read(save("b.jsonl", [BATTLE | {"winner": "skipped"}]), no_ruling=("skipped",))) == [(ABSENT, ABSENT)]


def test_a_field_map_still_makes_verdicts():
    row = {"question_id": 81, "model": "m", "judge": ["gpt-4", "single-v1"], "score": 9}
    fields = {"item_id": "question_id", "judge": "judge.0", "verdict": "score"}
    dataset = read(save("single.jsonl", [row]), fields=fields, threshold=7)
    assert len(dataset.verdicts) == 1 and not len(dataset.ratings)
