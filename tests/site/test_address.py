"""Whatever the reader chooses is in the address, so it survives reload, Back and a shared link."""

import pytest

from support.browsing import only_chromium, visiting


@pytest.fixture
def page(browser):
    with visiting(browser) as visit:
        yield visit.page
        assert not visit.problems


def chosen(page):
    """What each visible chooser says, and the view that it shows."""
    return page.eval_on_selector_all(
        ".chooser:visible",
        """all => all.map(one =>
            [one.querySelector('select').value, one.querySelector(':scope > details:not([hidden])').dataset.name])""",
    )


def there_and_back(page):
    page.click("nav a:text('Data')")
    page.wait_for_url("**/data.html*")
    page.go_back()
    page.wait_for_timeout(100)


def ways_to_return(page):
    there_and_back(page)
    yield "back"
    page.reload()
    yield "reload"
    shared = page.url
    page.goto("about:blank")
    page.goto(shared)
    yield "link"


def test_the_plans_sliders_keep_their_verifier_and_their_positions(page, demo):
    page.goto((demo / "plan.html").as_uri())
    first = page.inner_text("#plan-answer")
    page.select_option("#plan-sliders select", label="sim-shrike (repeated)")
    page.fill("input[name=target]", "0.7")
    answer = page.inner_text("#plan-answer")
    assert answer != first and "70%" in answer
    for way in ways_to_return(page):
        assert page.inner_text("#plan-answer") == answer, way
        assert page.locator("#plan-sliders option:checked").inner_text() == "sim-shrike (repeated)", way
        assert page.input_value("input[name=target]") == "0.7", way


def test_the_audit_keeps_both_config_and_verifier(page, demo):
    page.goto((demo / "audit.html").as_uri())
    page.select_option(".choice select:visible >> nth=0", "rubric")
    page.select_option(".choice select:visible >> nth=1", "sim-wren")
    for way in ways_to_return(page):
        assert chosen(page) == [["rubric", "rubric"], ["sim-wren", "sim-wren"]], way


def test_a_choice_follows_the_reader_across_pages_and_versions(page, demo):
    page.goto((demo / "judges.html").as_uri())
    page.select_option(".choice select", "repeated")
    page.click("nav a:text('Audit')")
    page.wait_for_url("**/audit.html*")
    page.select_option(".choice select:visible >> nth=1", "sim-shrike")
    page.click("nav a:text('Cascades')")
    page.wait_for_url("**/cascades.html*")
    assert chosen(page) == [["sim-shrike", "sim-shrike"]]
    page.select_option("#versions select", "demo-release-1")
    page.wait_for_url("**/demo-release-1/cascades.html*")
    page.wait_for_load_state()
    assert chosen(page) == [["sim-shrike", "sim-shrike"]]


def test_an_arrow_key_does_not_switch_versions(page, demo):
    page.goto((demo / "data.html").as_uri())
    page.focus("#versions select")
    page.keyboard.press("ArrowDown")
    page.wait_for_timeout(200)
    assert "demo-release-2" in page.url
    page.keyboard.press("Enter")
    page.wait_for_url("**/demo-release-1/data.html")


def test_a_finding_and_a_broken_problem_open_their_own_models_evidence(page, demo, demo_site):
    page.goto((demo / "consistency.html").as_uri())
    page.click(".finding:has-text('sim-birch') a.evidence:visible >> nth=0")
    page.wait_for_function("document.querySelector('.choice select').value === 'sim-birch'")
    page.goto((demo_site / "changes/demo-release-2.html").as_uri())
    row = page.locator("#problems tr", has_text="broke").filter(has_not_text="sim-alder").first
    subject = row.locator("td", has_text="sim-").first.inner_text()
    row.locator("a").first.click()
    page.wait_for_url("**/problems/*")
    page.wait_for_load_state()
    assert chosen(page)[0] == [subject, subject]


def test_a_filter_and_a_sort_match_whole_numbers_and_come_back(page, demo):
    page.goto((demo / "consistency.html").as_uri())
    table = page.locator("figure.table[id^=problems-]:visible")
    passed = table.locator("tbody tr:visible td:last-child")
    expected = passed.all_inner_texts().count("0 of 5")
    table.locator("th:has-text('Problem') button").click()
    table.locator("th:has-text('Problem') button").click()
    table.locator("input").fill("0 of 5")
    names = table.locator("tbody tr:visible td:first-child").all_inner_texts()
    assert expected > 1 and names == sorted(names, reverse=True)
    table.locator("tbody a:visible").first.click()
    page.wait_for_url("**/problems/*")
    page.go_back()
    for way in ways_to_return(page):
        assert passed.all_inner_texts() == ["0 of 5"] * expected, way
        assert table.locator("tbody tr:visible td:first-child").all_inner_texts() == names, way


@only_chromium
def test_print_says_that_a_table_is_filtered(page, demo):
    page.goto((demo / "consistency.html").as_uri())
    table = page.locator("figure.table[id^=problems-]:visible")
    expected = table.locator("tbody tr:visible td:last-child").all_inner_texts().count("0 of 5")
    table.locator("input").fill("0 of 5")
    page.emulate_media(media="print")
    assert f"{expected} of 66 rows" in table.locator("output").inner_text()


def test_on_a_phone_a_wide_table_keeps_its_first_column_and_says_that_it_scrolls(page, demo):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((demo / "judges.html").as_uri())
    table = page.locator("figure.table.wide:visible").first
    name = table.locator("tbody td").first
    left = name.bounding_box()["x"]
    assert table.locator(".scroll").evaluate("box => (box.scrollLeft = 150) && box.scrollLeft") > 50
    assert name.bounding_box()["x"] == left
    assert "scrolls" in table.locator("h3").evaluate("title => getComputedStyle(title, '::after').content")
