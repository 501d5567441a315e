"""The HTML page, in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from writers.samples import HOSTILE, chat, hostile, said, unthreaded

from unbraid.chat import Message
from unbraid.writers import write
from unbraid.writers.escapes import visible

#: Scroll by some pixels, and return the number and place of each row that is then on the screen.
SCROLL = """async (pixels) => {
    const box = document.getElementById("timeline");
    box.scrollTop += pixels;
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
    const { top, height } = box.getBoundingClientRect();
    return [...box.querySelectorAll(".row")]
        .map((row) => [Number(row.ariaPosInSet), row.getBoundingClientRect()])
        .map(([number, place]) => [number, place.top - top, place.bottom - top - height])
        .filter(([, above, below]) => above < height && below > -height);
}"""


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Return a function that opens a chat. Any error or further request fails the test."""
    path, faults = tmp_path / "page.html", []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.url == path.as_uri() or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(messages, width=1200):
        write(messages, path)
        tab.set_viewport_size({"width": width, "height": 700})
        tab.goto(path.as_uri())
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


def texts(page):
    return page.locator(".row .text").all_text_contents()


def press(page, *keys):
    """Press keys, and return the text of the message that is then selected."""
    for key in keys:
        page.keyboard.press(key)
    return page.locator('.row[aria-selected="true"] .text').all_text_contents()


def style(locator, name):
    return locator.evaluate_all(f"nodes => nodes.map(node => getComputedStyle(node).{name})")


def test_threads_have_colours_and_arcs_and_uncertain_links_are_marked(show):
    page = show(chat())
    assert page.text_content("#totals") == "10 messages · 5 threads · 6 speakers"
    colours = style(page.locator(".row .speaker"), "color")
    assert colours[0] == colours[3] == colours[5] != colours[1] == colours[4]
    dashes = style(page.locator(".arcs path"), "strokeDasharray")
    assert [dash != "none" for dash in dashes] == [False, True, False, False]
    assert "reply? 31%" in page.locator(".row", has_text="vim").text_content()


def test_a_click_isolates_a_thread(show):
    page = show(chat())
    page.locator(".row", has_text="other driver").click()
    assert texts(page) == ["my wifi drops, why?", "try the other driver", "cy: the wifi works now"]
    assert "replies to ana (0) · 90% confidence · addressed to ana" in page.text_content("#details")
    page.click("#back")
    assert len(texts(page)) == 10
    page.locator(".card", has_text="lunch").click()
    assert texts(page) == ["lunch anyone?", "yes, café at noon"]


def test_search_marks_its_matches_and_survives_a_visit_to_a_thread(show):
    page = show(chat())
    page.fill("#search", "WIFI")
    assert page.locator("mark").all_text_contents() == ["wifi", "wifi"]
    press(page, "Enter", "Enter")
    assert len(texts(page)) == 3
    press(page, "Escape")
    assert len(texts(page)) == 2
    page.fill("#search", '"wifi works" ana')
    assert texts(page) == ["cy: the wifi works now"]
    page.fill("#search", "(.*[")
    expect(page.locator("#empty")).to_be_visible()
    press(page, "Escape")
    assert (len(texts(page)), page.input_value("#search")) == (10, "")


def test_filters_combine(show):
    page = show(chat())
    page.select_option("#speaker", "ana")
    assert len(texts(page)) == 3
    page.select_option("#channel", "social")
    assert texts(page) == ["yes, café at noon"]
    page.click("#back")
    page.click("#unanswered")
    assert texts(page) == ["how do I resize a partition?"]
    assert page.get_attribute("#unanswered", "aria-pressed") == "true"


def test_the_keyboard_follows_links(show):
    page = show(chat())
    assert press(page, "j") == ["my wifi drops, why?"]
    assert press(page, "n", "n") == ["cy: the wifi works now"]
    assert press(page, "p") == ["try the other driver"]
    assert page.get_attribute("#timeline", "aria-activedescendant") == "timeline-3"
    assert press(page, "s") == texts(page) == ["try the other driver"]
    assert press(page, "p") == ["my wifi drops, why?"]
    assert press(page, "Escape", "Escape", "End", "k", "c") == ["lunch anyone?"]
    assert len(texts(page)) == 2
    press(page, "/", "j", "u")
    assert page.input_value("#search") == "ju"
    press(page, "Escape", "?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()


def test_the_theme_follows_the_system_and_can_be_switched(show):
    page = show(chat())
    backgrounds = style(page.locator("body"), "backgroundColor")
    page.emulate_media(color_scheme="dark")
    backgrounds += style(page.locator("body"), "backgroundColor")
    page.click("#theme")
    backgrounds += style(page.locator("body"), "backgroundColor")
    page.emulate_media(color_scheme="light")
    assert backgrounds == ["rgb(255, 255, 255)", "rgb(20, 22, 28)", "rgb(255, 255, 255)"]


def test_hostile_text_stays_text(show):
    page = show(hostile())
    for text in HOSTILE:
        assert press(page, "j", "j") == [visible(text)]
        assert "\u202e" not in page.inner_text("body")
    assert page.locator("img, a, .list script, .list b").count() == 0
    assert page.evaluate("window.hacked") is None


def test_unthreaded_chat_is_a_plain_timeline(show):
    page = show(unthreaded(5))
    assert texts(page) == [f"line {i}" for i in range(5)]
    expect(page.locator("nav")).to_be_hidden()
    expect(page.locator("#unanswered")).to_be_hidden()


def test_given_replies_make_a_thread_where_none_is_named(show):
    page = show([*unthreaded(3), Message("bob", "yes", channel="log", id="3", reply_to="1")])
    press(page, "End", "Enter")
    assert texts(page) == ["line 1", "yes"]


def test_an_empty_chat_says_so(show):
    expect(show([]).locator("#empty")).to_be_visible()


def test_a_narrow_screen_shows_long_messages_in_full(show):
    page = show([*chat(), said(8, "n" * 200, "x" * 900 + "\nlast line")], width=340)
    overflow = "nodes => nodes.map(n => n.scrollWidth - n.clientWidth)"
    assert set(page.locator("html, header, #timeline, .text").evaluate_all(overflow)) == {0}
    assert page.locator(".text", has_text="last line").bounding_box()["height"] > 400


def test_a_long_chat_scrolls_without_gaps_or_jumps_in_a_small_document(show):
    n = 20_000
    page = show(
        said(i, "ana", f"number {i}" + "\nmore" * (i * i % 7), i - 4 if i >= 4 else None, i % 4)
        for i in range(n)
    )
    assert page.evaluate(SCROLL, 10**9)[-1][0] == n
    before = page.evaluate(SCROLL, -300_000)
    assert n * 0.4 < before[0][0] < n * 0.6
    for pixels in [400] * 5 + [-400] * 10:
        after = page.evaluate(SCROLL, pixels)
        assert after[0][1] <= 0 <= after[-1][2]
        was = {number: top for number, top, _ in before}
        moves = [was[number] - top for number, top, _ in after if number in was]
        assert moves[0] == pytest.approx(pixels, abs=1)
        before = after
    assert page.locator(".row").count() < 100
    assert page.evaluate(SCROLL, -(10**9))[0][:2] == [1, 0]
    assert press(page, "End")[0].startswith(f"number {n - 1}")
    expect(page.locator('.row[aria-selected="true"]')).to_be_in_viewport(ratio=0.95)
