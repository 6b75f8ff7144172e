"""The sample that `label` draws, and its way through a sheet."""

from collections import Counter
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from jurybox.analyses.assemble import make_report
from jurybox.errors import InputError, JuryboxError
from jurybox.ingest import load, load_records
from jurybox.produce.labelling.sample import Request, draw_sample
from jurybox.records.judgements import SIDES
from support import ROOT, jurybox, settings_of, write_jsonl
from support.labelling import MODELS, better, fill, sheet_rows, true_side, write_logs


def label(count, out="sheet.csv", *flags):
    return jurybox("label", "logs", "--count", count, "--out", out, *flags)


def truthfully(row):
    return "yes" if "right" in row["answer"] else "no"


def labels(**settings):
    items = load(["logs"], settings_of(**settings)).items
    return {items.ids[row]: int(items.label[row]) for row in np.flatnonzero(items.sampled)}


def report():
    return make_report(load(["logs"], settings_of()), settings_of(cache=False))


def drawn_ids(records, count, seed=0):
    return [card.record["item_id"] for card in draw_sample(load_records(records), Request(count, seed)).cards]


def judged(ids):
    return [
        record
        for item in ids
        for record in ({"item_id": item, "text": "t", "prompt": "p"}, {"item_id": item, "judge": "j", "verdict": True})
    ]


def test_a_larger_count_extends_the_sample_and_skips_what_is_labelled():
    truth = write_logs()
    label(25, "whole.csv")
    label(10, "logs/one.csv")
    first = fill("logs/one.csv", lambda row: "not sure" if "wrong" in row["answer"] else "yes")
    assert label(10, "none.csv").exit_code == 0
    assert not Path("none.csv").exists()
    label(25, "logs/two.csv")
    second = fill("logs/two.csv", lambda row: "Not\xa0sure" if "wrong" in row["answer"] else "TRUE")
    assert [(row["task"], row["answer"]) for row in first + second] == [
        (row["task"], row["answer"]) for row in sheet_rows("whole.csv")
    ]
    found = labels()
    assert len(found) == 25
    assert found == {item: 1 if truth[item] else -1 for item in found}
    assert load(["logs"], settings_of()).warnings == ()


def test_every_judged_item_is_as_likely_and_the_order_of_lines_is_nothing():
    records = [*judged("abcdefghij"), {"item_id": "unjudged", "text": "t"}]
    records += [*judged(["defect"]), {"item_id": "defect", "label": False, "planted": True}]
    dataset = load_records(records)
    samples = (draw_sample(dataset, Request(3, seed)) for seed in range(1000))
    times = Counter(card.record["item_id"] for sample in samples for card in sample.cards)
    assert sorted(times) == list("abcdefghij")
    assert all(250 < count < 350 for count in times.values())
    assert drawn_ids(records, 4) == drawn_ids(records[::-1], 4)


@pytest.mark.parametrize("out", ["sheet.csv", "page.html"])
def test_no_verdict_name_or_reasoning_is_in_the_file(out):
    write_logs()
    label(60, out)
    text = Path(out).read_text(encoding="utf-8")
    assert "This one is right." in text
    assert [word for word in ("zebra", "|yak", "owl-", "judge's reason", "musing") if word in text] == []
    if out == "sheet.csv":
        assert len({len(row["jurybox_ticket"]) for row in sheet_rows(out)}) == 1


def test_awkward_ids_and_texts_survive_a_workbook():
    long = "😀 word\n" * 9_000 + "end"
    texts = {"001": "=1+1", "1": "007", "1e5": 'a,"b"\nc', " x ": long, "=A1": "1/2", "2026-01-02": "-x\0", "é": "true"}
    write_jsonl(Path("logs/items.jsonl"), [{"item_id": item, "text": text} for item, text in texts.items()])
    label(7)
    rows = sheet_rows("sheet.csv")
    whole = ["".join(cell for name, cell in row.items() if name.startswith("answer")) for row in rows]
    assert sorted(whole) == sorted(["'=1+1", "'007", 'a,"b"\nc', long, "'1/2", "'-x␀", "'true"])
    assert max(len(cell.encode("utf-16-le")) for row in rows for cell in row.values()) <= 2 * 32_767
    book = openpyxl.Workbook()
    book.active.append(list(rows[0]))
    for row, text in zip(rows[::-1], whole[::-1], strict=True):
        book.active.append(list((row | {"label": "1" in text, "note": "two\nlines"}).values()))
    book.save("logs/filled.xlsx")
    assert labels() == {item: int("1" in text) for item, text in texts.items()}


def test_settings_for_the_logs_do_not_change_a_sheets_answers():
    truth = write_logs()
    label(20, "logs/sheet.csv")
    fill("logs/sheet.csv", lambda row: "1" if "right" in row["answer"] else "no")
    found = labels(input={"label_threshold": 4, "accept": ["no"], "fields": {"item_id": "task"}})
    assert len(found) == 20
    assert found == {item: int(truth[item]) for item in found}


def test_pairs_come_in_both_orders_and_are_saved_by_answer():
    truth = write_logs("preferences")
    for person in ("first", "second"):
        label(30, f"logs/{person}.csv", "--labeller", person)
        assert len(fill(f"logs/{person}.csv", lambda row: better(row["answer 1"], row["answer 2"]))) == 30
    dataset = load(["logs"], settings_of())
    given = dataset.preferences
    rows = np.flatnonzero(given.human)
    assert [SIDES[side] for side in given.prefers[rows]] == [
        true_side(dataset.pairs.ids[n], truth) for n in given.item[rows]
    ]
    assert len(rows) == 60
    assert 18 < given.first[rows].sum() < 42
    label(30, "again.csv", "--labeller", "first")
    assert not Path("again.csv").exists()


def test_ratings_take_the_judges_criterion_and_need_the_scale():
    truth = write_logs("ratings")
    assert label(5).exit_code == 2
    assert label(5, "sheet.csv", "--scale", 1, 5, "--criterion", "cares").exit_code == 2
    label(12, "logs/sheet.csv", "--scale", 1, 5)
    fill("logs/sheet.csv", lambda row: "5" if "right" in row["answer"] else "1.0")
    dataset = load(["logs"], settings_of())
    given = dataset.ratings
    assert list(given.criterion.names) == ["care"]
    assert given.human.sum() == 12
    assert given.rating[given.human].tolist() == [
        5 if truth[dataset.rated.ids[n]] else 1 for n in given.item[given.human]
    ]
    fill("logs/sheet.csv", lambda row: "6")
    assert "sheet.csv:2: field 'label'" in jurybox("analyze", "logs").output


def test_a_blank_row_is_asked_again_and_a_damaged_one_is_named():
    write_logs()
    label(20, "logs/sheet.csv")
    rows = fill("logs/sheet.csv", lambda row: "yes" if "right" in row["answer"] else "")
    label(20, "rest.csv")
    assert len(sheet_rows("rest.csv")) == sum(not row["label"] for row in rows) == 20 - len(labels())
    ticket = fill("logs/sheet.csv", truthfully)[2]["jurybox_ticket"]
    path = Path("logs/sheet.csv")
    path.write_bytes(path.read_bytes().replace(ticket.encode(), ticket[:-8].encode()))
    assert "sheet.csv:4: field 'jurybox_ticket'" in jurybox("analyze", "logs").output


def test_a_file_that_may_hold_work_is_never_replaced():
    write_logs()
    for name in ("mine.csv", "mine.html"):
        Path(name).write_text("work")
        assert label(5, name).exit_code == 2
        assert Path(name).read_text() == "work"
    assert [label(count, "page.html").exit_code for count in (5, 6)] == [0, 0]


def test_items_with_no_text_are_named_and_the_sample_is_not_called_random():
    write_logs()
    runs = Path("logs/runs.jsonl")
    runs.write_text("".join(line for line in runs.read_text().splitlines(keepends=True) if MODELS[0] in line))
    result = label(20, "logs/sheet.csv")
    assert "|yak|0" in result.stderr
    fill("logs/sheet.csv", truthfully)
    items = load(["logs"], settings_of()).items
    assert ((items.label >= 0).sum(), items.sampled.sum()) == (20, 0)
    runs.unlink()
    result = label(30, "other.csv")
    assert result.exit_code == 2
    assert "no text for 40 items" in result.stderr


def test_a_run_is_found_under_the_id_that_its_verdicts_give_it():
    keys = {"problem_id": "p", "subject": "m", "run_index": 0}
    dataset = load_records([keys | {"raw_output": "it"}, keys | {"item_id": "theirs", "judge": "j", "verdict": True}])
    [card] = draw_sample(dataset, Request(1, 0)).cards
    assert (card.record["item_id"], card.answers) == ("theirs", ("it",))


def under_prompts(**sizes):
    """Each prompt judges the first so many items."""
    texts = [{"item_id": f"i{number}", "text": "t", "prompt": "p"} for number in range(max(sizes.values()))]
    return texts + [
        {"item_id": f"i{number}", "judge": judge, "config": name, "verdict": number % 3 != ord(judge) % 3}
        for name, size in sizes.items()
        for number in range(size)
        for judge in "jk"
    ]


def test_the_count_is_each_prompts_and_only_a_fair_sample_is_marked():
    def drawn(*prompts, **sizes):
        cards = draw_sample(load_records(under_prompts(**sizes)), Request(20, 0, prompts=prompts)).cards
        return {int(card.record["item_id"][1:]): card.record["sampled"] for card in cards}

    narrow, wide = drawn("narrow", narrow=40, wide=400), drawn("wide", narrow=40, wide=400)
    assert (len(narrow), len(wide), any(narrow.values()), all(wide.values())) == (20, 20, False, True)
    assert max(narrow) < 40 < max(wide)
    assert drawn(narrow=40, wide=400) == narrow | wide
    assert drawn("one", one=400, other=400) == wide
    with pytest.raises(JuryboxError, match="Prompts: wide"):
        drawn("wider", wide=40)


def test_ratings_are_drawn_for_each_prompt_unless_that_is_unfair_to_one():
    def drawn(*prompts, **items):
        records = [{"item_id": f"i{number}", "text": "t", "prompt": "p"} for number in range(400)]
        records += [
            {"item_id": f"i{n}", "judge": "j", "config": name, "rating": 3} for name in items for n in items[name]
        ]
        cards = draw_sample(load_records(records), Request(20, 0, scale=(1, 5), prompts=prompts)).cards
        return [int(card.record["item_id"][1:]) for card in cards]

    assert Counter(item < 40 for item in drawn(one=range(40), other=range(40, 400))) == {True: 20, False: 20}
    assert drawn(narrow=range(40), wide=range(400)) == drawn(wide=range(400))
    assert drawn("narrow", narrow=range(40), wide=range(400)) == drawn(narrow=range(40))


@pytest.mark.slow
def test_one_prompts_sample_does_not_bias_a_prompt_with_more_items():
    records = under_prompts(narrow=200, wide=2_000)
    cards = draw_sample(load_records(records), Request(150, 0)).cards
    # Only the narrow prompt's items are wrong: a tenth of the wide one's.
    labelled = [card.record | {"label": int(card.record["item_id"][1:]) >= 200} for card in cards]
    stamps = [{"item_id": f"i{number}", "judge": "yes", "config": "wide", "verdict": True} for number in range(2_000)]
    write_jsonl(Path("logs/all.jsonl"), records + labelled + stamps)
    accuracy = report().row("judge.accuracy", config="wide", judge="yes")
    assert accuracy.low <= 0.9 <= accuracy.high


@pytest.mark.slow
def test_ratings_keep_the_scale_that_people_did_not_use_in_full():
    write_logs("ratings")
    label(12, "logs/sheet.csv", "--scale", 1, 5)
    fill("logs/sheet.csv", lambda row: "4" if "right" in row["answer"] else "3")
    assert {row.value for row in report().rows("ratings.off_scale_share")} == {0}
    label(12, "logs/other.csv", "--scale", 1, 10, "--labeller", "other")
    fill("logs/other.csv", lambda row: "5")
    with pytest.raises(JuryboxError, match="scale_max"):
        report()


def test_people_who_agree_keep_their_notes_and_one_browser_settles_nothing_between_two():
    def said(who, value, **more):
        return {"item_id": "a", "label": value, "labeller": who, "note": f"by {who}", **more}

    first = said("one", True, browser_id="b", saved_ms=1)
    assert load_records([first, said("two", True)]).items.records.fields(0)["note"] == "by one\nby two"
    for other in (said("two", False, browser_id="b", saved_ms=2), said("one", False)):
        with pytest.raises(InputError):
            load_records([first, other])


@pytest.mark.parametrize(
    "records",
    [
        [{"item_id": item, "text_a": "x", "text_b": "y"} for item in "ab"]
        + [{"item_id": "a", "judge": "human", "human": True, "prefers": "a"}],
        [*judged("ab"), {"item_id": "c", "text": "t"}, *({"item_id": item, "label": True} for item in "ac")],
        [*judged("a"), {"item_id": "a", "label": True, "sampled": False}, {"item_id": "b", "judge": "k", "verdict": 1}],
        [{"item_id": item, "judge": "j", "verdict": True} for item in "ab"]
        + [{"item_id": item, "label": True, "sampled": True} for item in "ac"],
    ],
    ids=["pairs not yet judged", "judged in part", "a judge's items have no text", "another prompt's verdicts absent"],
)
def test_a_sound_sample_gets_no_warning(records):
    assert load_records(records).warnings == ()


@pytest.mark.slow
def test_the_simulated_example_can_be_labelled_and_all_its_judged_items_have_a_text():
    inputs = [str(ROOT / "data/simulated" / name) for name in ("common", "release-2")]
    result = jurybox("label", *inputs, "--count", 100, "--out", "labels.csv")
    assert (result.exit_code, result.stderr) == (0, "")
    assert len(sheet_rows("labels.csv")) > 10
    dataset = load(inputs, settings_of())
    assert all(
        run >= 0 or item in dataset.texts for item, run in zip(dataset.items.ids, dataset.items.run, strict=True)
    )
