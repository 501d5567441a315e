"""The reader's place, addresses, the overview, and taking a thread out of the page."""

import pytest
from page.steps import (
    address,
    back,
    cards,
    daily,
    forward,
    on_screen,
    press,
    questions,
    scroll,
    tap,
    texts,
    top_text,
    visit,
)
from playwright.sync_api import expect
from writers.samples import said

WAYS_IN = {
    "click": lambda page: tap(page, "#timeline-25"),
    "keyboard": lambda page: press(page, "Enter"),
    "card": lambda page: page.click("#threads-2"),
}
WAYS_BACK = {
    "click": lambda page: page.click("#back"),
    "keyboard": lambda page: press(page, "Escape"),
    "card": back,
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_the_results_keep_their_place_while_a_thread_is_read(show, way):
    page = show(daily())
    page.fill("#search", "kiln")
    page.focus("#timeline")
    scroll(page, 1_010)
    press(page, "j", "j")
    before = scroll(page, 0)
    assert 26 in on_screen(page)
    WAYS_IN[way](page)
    assert page.text_content("#status") == "25 of 2,000 messages"
    assert page.evaluate("document.activeElement.id") == "timeline"
    press(page, "End")
    WAYS_BACK[way](page)
    after = scroll(page, 0)
    assert (after[1][0], after[1][1]) == (before[1][0], pytest.approx(before[1][1], abs=1))
    focused = "threads" if way == "card" else "timeline"
    assert page.evaluate("document.activeElement.id") == focused


def test_clearing_a_search_stays_at_the_result_that_was_reached(show):
    page = show(daily())
    page.fill("#search", "kiln")
    scroll(page, 2_000)
    reached = top_text(page)
    press(page, "Escape")
    assert (page.input_value("#search"), top_text(page)) == ("", reached)


def test_clearing_what_was_not_read_returns_to_the_place_before_it(show):
    page = show(daily())
    scroll(page, 30_000)
    scroll(page, 3_000, "threads")
    before = top_text(page), on_screen(page, "threads")
    page.fill("#search", '"kiln 3."')
    page.fill("#search", "")
    page.select_option("#speaker", "user1")
    page.select_option("#speaker", "All speakers")
    press(page, "Escape")
    assert (top_text(page), on_screen(page, "threads")) == before


def test_back_and_forward_walk_through_a_search_and_a_thread(show):
    page = show(daily())
    page.locator("#search").press_sequentially("kiln")
    page.click("#timeline-3")
    statuses = []
    for move in (back, back, forward, forward):
        move(page)
        statuses.append(page.text_content("#status").split()[0])
    assert statuses == ["160", "2,000", "160", "25"]
    assert press(page) == ["kiln 1.24"]


def test_a_search_a_thread_and_a_message_can_be_linked_to_and_reloaded(show):
    page = show(daily())
    page.fill("#search", "kiln 7")
    searched = address(page, "q=kiln+7")
    page.click("#threads-0")
    press(page, "j", "j")
    opened = address(page, "message=177")
    page.reload()
    assert (press(page), page.input_value("#search")) == (["clay 7.2"], "kiln 7")
    assert press(show(daily(), address=opened)) == ["clay 7.2"]
    assert texts(show(daily(), address=searched))[:2] == ["kiln 7.0", "kiln 7.24"]
    page = show(daily(), address="#message=1234")
    assert (press(page), 1235 in on_screen(page)) == (["clay 49.9"], True)


@pytest.mark.parametrize(
    ("given", "missing"),
    [
        (
            "#thread=99&channel=x&from=2026-99-99&sort=constructor&%",
            "channel “x” and no thread “99”",
        ),
        ("#in=gone&message=1", "channel “gone” and no message “1”"),
    ],
)
def test_an_address_that_names_what_is_not_there_says_so(show, given, missing):
    page = show(questions(), address=given)
    assert (len(texts(page)), press(page)) == (11, [])
    assert page.text_content("#saying") == f"This page has no {missing}."


def test_back_from_one_messages_address_returns_to_the_other(show):
    page = show(daily(12), address="#message=30")
    address(page, "in=help")
    visit(page, "#message=250")
    assert press(page) == ["kiln 10.0"]
    back(page)
    assert (press(page), 31 in on_screen(page)) == (["clay 1.5"], True)


def test_a_reload_keeps_the_way_back(show):
    page = show(daily(40))
    page.fill("#search", "kiln")
    scroll(page, 1_000)
    before = on_screen(page)
    tap(page, f"#timeline-{before[8]}")
    page.reload()
    page.click("#back")
    assert on_screen(page) == before


def test_changing_the_order_keeps_the_open_thread(show):
    page = show(questions(), address="#thread=4&message=5")
    page.select_option("#sort", label="Newest")
    assert (len(texts(page)), press(page)) == (3, ["under the mat"])
    assert cards(page)[0] == "a lift?"


def figures(page):
    return page.locator(".tile b").all_text_contents()


def test_the_overview_counts_and_follows_the_channel_and_the_dates(show):
    page = show(questions(), address="#view=overview")
    assert figures(page) == ["6", "5", "60%", "0%", "2", "30 min"]
    assert page.locator("#open bdi").all_text_contents() == ["lunch?", "which glaze?"]
    assert page.locator("#helpers .meter").all_text_contents() == ["cy2", "ana1"]
    expect(page.locator("#caveat")).to_contain_text("inferred")
    page.select_option("#channel", "help")
    assert figures(page) == ["4", "3", "67%", "0%", "1", "2 h"]
    page.fill("#to", "2026-03-31")
    assert figures(page) == ["3", "2", "50%", "0%", "1", "2 min"]


def test_each_figure_of_the_overview_leads_to_its_threads(show):
    page = show(questions(), address="#view=overview")
    for link, threads in {
        ".tile.answered": ["how hot?", "where is the key?", "a lift?"],
        ".tile.unanswered": ["lunch?", "which glaze?"],
        "#waits a:has-text('1 to 6 hours')": ["where is the key?"],
        "#helpers .meter:has-text('cy')": ["how hot?", "where is the key?"],
        ".helped a:has-text('eve')": ["where is the key?"],
        "#activity a[title^='2 Mar']": ["how hot?"],
    }.items():
        page.click(link)
        expect(page.locator("#threads")).to_be_visible()
        assert cards(page) == threads
        back(page)
    page.click("#open a")
    expect(page.locator("#timeline .text")).to_have_text(["lunch?"])


def test_the_overview_compares_channels_and_leads_to_open_and_repeated_questions(show):
    again = said(8, "fay", "how hot?", time="2026-04-06T09:00:00")
    page = show([*questions(), again], address="#view=overview")
    rows = page.locator("#channels tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    assert rows == [
        ["help", "9", "5", "4", "50%", "2", "2 h"],
        ["social", "3", "2", "2", "50%", "1", "30 min"],
    ]
    for link, listed in {
        "#channels tr:first-child td:nth-child(6) a": ["which glaze?", "how hot?"],
        "#all-open a": ["lunch?", "which glaze?", "how hot?"],
        "#repeated a:has-text('asked 2 times · 1 unanswered')": ["how hot?", "how hot?"],
    }.items():
        page.click(link)
        expect(page.locator("#threads")).to_be_visible()
        assert cards(page) == listed
        back(page)
    page.fill("#search", "lunch")
    assert page.locator(".tile").all_text_contents()[:2] == ["1thread", "1question"]


def test_the_shipped_model_finds_a_repeated_question(show, monkeypatch):
    monkeypatch.undo()
    asked = "How do I reset my password?"
    lines = {"ana": asked, "bob": "Which glaze is safe for food?", "cy": asked}
    page = show(map(said, range(3), lines, lines.values()), address="#view=overview")
    assert page.locator("#repeated bdi").all_text_contents() == [asked]


def test_print_and_copy_give_the_whole_thread(show):
    page = show(daily(2, 383), address="#thread=383")
    assert len(texts(page)) < 100
    scroll(page, 3_000)
    reached = top_text(page)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#paper .text").count() == 383
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert top_text(page) == reached

    page.evaluate("document.body.append(document.createElement('textarea'))")
    for copy in (lambda: press(page, "Control+a", "Control+c"), lambda: page.click("#copy")):
        page.focus("#timeline")
        copy()
        page.fill("textarea", "")
        press(page, "Control+v")
        lines = page.input_value("textarea").splitlines()
        assert (len(lines), lines[0]) == (383, "2026-01-02 09:00 user0: kiln 1.0")
    expect(page.locator("#saying")).to_have_text("Copied 383 messages.")
