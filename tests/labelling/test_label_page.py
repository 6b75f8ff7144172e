"""The labelling page in Chromium, from file:// and by keyboard."""

import json
from pathlib import Path

import pytest

from jurybox.errors import InputError
from jurybox.ingest import load
from jurybox.render.addresses import evidence_href
from support import jurybox, read_jsonl, settings_of, write_jsonl
from support.browsing import downloaded, only_chromium, visiting
from support.labelling import better, true_side, write_logs


@pytest.fixture
def visit(browser):
    with visiting(browser) as visit:
        yield visit
        assert visit.problems == []


def opened(page, count, *flags):
    assert jurybox("label", "logs", "--count", count, "--out", "label.html", *flags).exit_code == 0
    page.goto(Path("label.html").resolve().as_uri())
    return page


def answers(page):
    return page.locator(".reply .text").all_text_contents()


def label_truthfully(page, count):
    for _ in range(count):
        page.keyboard.press("y" if "right" in answers(page)[0] else "n")


def saved(page, name=None):
    suggested, content = downloaded(page, lambda: page.keyboard.press("d"))
    path = Path("logs", name or suggested)
    path.write_bytes(content)
    return read_jsonl(path)


def test_twenty_items_by_keyboard_with_a_reload_make_a_report(visit):
    truth = write_logs()
    page = opened(visit.page, 20)
    page.keyboard.press("s")
    label_truthfully(page, 8)
    page.keyboard.press("n" if "right" in answers(page)[0] else "y")
    page.keyboard.press("c")
    page.keyboard.type("young, unsure")
    page.reload()
    assert (page.inner_text("#place"), page.input_value("#note")) == ("11 of 20", "young, unsure")
    page.keyboard.press("u")
    label_truthfully(page, 11)
    assert page.is_visible("#end")
    records = saved(page)
    assert [record["label"] for record in records] == [None] + [truth[record["item_id"]] for record in records[1:]]
    assert [record.get("note") for record in records] == [None] * 10 + ["young, unsure"] + [None] * 9
    assert all(record["sampled"] for record in records)

    assert jurybox("build", "logs", "--out", "site").exit_code == 0
    report = json.loads(next(Path("site").rglob("report.json")).read_bytes())
    verdicts = {(one["judge"], one["item_id"]): one["verdict"] for one in read_jsonl(Path("logs/verdicts.jsonl"))}
    right = sum(verdicts["owl-0", record["item_id"]] == record["label"] for record in records[1:])
    [row] = [r for r in report["metrics"] if r["metric"] == "judge.accuracy" and r["scope"].get("judge") == "owl-0"]
    assert (row["value"], row["n"]) == (pytest.approx(right / 19), 19)
    version = next(Path("site").rglob("report.json")).parent.resolve()
    page.goto(f"{version.as_uri()}/{evidence_href('item', records[10]['item_id'])}")
    page.get_by_text("young, unsure").wait_for()
    holders = [path for path in Path("site").rglob("*.*") if path.is_file() and b"young, unsure" in path.read_bytes()]
    assert {path.parts[1] for path in holders} == {"text"}
    assert opened(page, 25).inner_text("#place") == "1 of 5"


def test_answers_outlive_the_tab_and_the_page_and_a_held_key_gives_one(visit):
    write_logs()
    page = opened(visit.page, 5)
    label_truthfully(page, 2)
    for _ in range(3):
        page.keyboard.down("y")
    context = page.context
    page.close()
    page = opened(context.new_page(), 8)
    assert page.inner_text("#place") == "4 of 8"
    assert len(saved(page)) == 3


def test_a_browser_that_keeps_nothing_says_so_and_still_saves(visit):
    write_logs()
    visit.page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    page = opened(visit.page, 5)
    label_truthfully(page, 2)
    assert page.is_visible("#unkept")
    assert len(saved(page)) == 2


def test_a_preference_names_the_answer_whichever_came_first(visit):
    truth = write_logs("preferences")
    page = opened(visit.page, 16)
    for _ in range(16):
        page.keyboard.press(better(*answers(page))[0])
    records = saved(page)
    assert [record["prefers"] for record in records] == [true_side(record["item_id"], truth) for record in records]
    assert {record["first"] for record in records if record["prefers"] != "tie"} == {"a", "b"}
    assert jurybox("check", "logs").exit_code == 0


@pytest.mark.parametrize(
    ("scale", "keys", "ratings"),
    [
        ((1, 10), "3 0 s", [3, 10, None]),
        ((0, 5), "0 7 5 1", [0, 5, 1]),
        ((0, 100), "Enter 8 5 Enter s 0 Enter", [85, None, 0]),
        ((1, 10), "1 0 1 2", [10, 1, 2]),
        ((0, 100), "8 5 ArrowRight 7 , 5 c Enter ArrowRight ArrowUp 4 0", [85, 7.5, 40]),
        ((0, 100), "8 5 0 ArrowRight Enter Backspace Enter 6 u 9 Enter ArrowLeft 3 Enter 1", [85, 3, 1]),
    ],
)
def test_ratings_by_digit_or_typed(visit, scale, keys, ratings):
    write_logs("ratings")
    page = opened(visit.page, 3, "--scale", *scale)
    for key in keys.split():
        page.keyboard.press(key)
    assert [(record["rating"], record["criterion"], record["human"]) for record in saved(page)] == [
        (rating, "care", True) for rating in ratings
    ]


def test_a_typed_rating_outlives_a_click_in_the_text_and_a_reload_and_carries_its_scale(visit):
    write_logs("ratings")
    page = opened(visit.page, 3, "--scale", 0, 100)
    page.click(".reply .text")
    page.keyboard.type("42")
    page.reload()
    assert [(record["rating"], record["scale_min"], record["scale_max"]) for record in saved(page)] == [(42, 0, 100)]


@pytest.mark.parametrize("press", ["dblclick", "tap"])
def test_a_double_click_or_tap_answers_one_card(browser, press):
    write_logs()
    with visiting(browser, has_touch=True) as visit:
        page = opened(visit.page, 5)
        if press == "tap":
            # Some browsers count no taps.
            tap = "button.dispatchEvent(new MouseEvent('click', { detail: 1 }));"
            page.locator("#choices button").first.evaluate(f"button => {{ {tap * 2} }}")
        else:
            page.locator("#choices button").first.dblclick()
        assert page.inner_text("#place") == "2 of 5"
        assert len(saved(page)) == 1


@only_chromium
def test_print_holds_the_whole_answer(visit):
    write_jsonl(Path("logs/items.jsonl"), [{"item_id": "long", "text": "line\n" * 300, "prompt": "p"}])
    page = opened(visit.page, 1)
    page.emulate_media(media="print")
    answer, question = (page.locator(name).bounding_box() for name in (".reply .text", "#question"))
    assert question["y"] >= answer["y"] + answer["height"] > 3_000


@pytest.mark.parametrize(
    ("kind", "flags", "keys"), [("verdicts", (), "yn"), ("preferences", (), "1t"), ("ratings", ("--scale", 1, 5), "12")]
)
def test_a_later_save_wins_but_not_over_another_person(browser, visit, kind, flags, keys):
    def answers_in_logs():
        dataset = load(["logs"], settings_of())
        assert dataset.warnings == ()
        given = dataset.preferences, dataset.ratings
        columns = dataset.items.label, given[0].prefers[given[0].human], given[1].rating[given[1].human]
        return [value for column in columns for value in column.tolist() if value >= 0]

    write_logs(kind)
    page = opened(visit.page, 3, *flags)
    for key in keys[0] * 2:
        page.keyboard.press(key)
    saved(page, "z-earlier.jsonl")
    for key in "uu" + keys[1]:
        page.keyboard.press(key)
    saved(page, "a-later.jsonl")
    assert answers_in_logs() == [{"verdicts": 0, "preferences": 2, "ratings": 2}[kind]]
    with visiting(browser) as other:
        other.page.goto(page.url)
        other.page.keyboard.press(keys[0])
        saved(other.page, "other.jsonl")
    with pytest.raises(InputError):
        answers_in_logs()


def test_model_text_stays_text(visit):
    text = '</script><img src="x"><script>document.title = "run"</script><!-- {{ 1 + 1 }} **é😀**'
    write_jsonl(Path("logs/items.jsonl"), [{"item_id": text, "text": text, "prompt": text}])
    page = opened(visit.page, 1, "--question", text)
    assert page.locator(".text, #question").all_text_contents() == [text] * 3
    assert page.locator("img").count() == 0
    page.keyboard.press("y")
    assert saved(page)[0]["item_id"] == text
