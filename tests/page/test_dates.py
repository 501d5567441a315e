"""Going to a day."""

from page.steps import daily, press, scroll, top_text
from playwright.sync_api import expect
from writers.samples import said


def channels():
    """Return a chat whose first channel is silent on 5 March, when the others speak."""
    days = {"help": ["01-01"] * 30 + ["08-01"] * 30, "social": ["03-05"], "news": ["03-05"] * 40}
    return [
        said(at, "ana", f"{channel} {day}", channel=channel, time=f"2026-{day}T09:00:00")
        for channel, its in days.items()
        for at, day in enumerate(its)
    ]


def test_a_date_can_be_gone_to_and_stays_in_sight(show):
    page = show(daily(14))
    page.fill("#date", "2026-01-10")
    assert top_text(page) == "kiln 9.0"
    page.locator("#date").blur()
    scroll(page, 1_000)
    assert page.input_value("#date") == "2026-01-11"
    assert page.locator(".card .where").first.text_content() == "1 Jan 2026"


def test_a_day_is_shown_in_a_channel_that_has_it_and_the_others_are_offered(show):
    page = show(channels())
    page.fill("#date", "2026-03-05")
    offered = page.locator("#day-channels button")
    assert (top_text(page), offered.all_text_contents()) == (
        "news 03-05",
        ["news · 40", "social · 1"],
    )
    offered.last.click()
    assert top_text(page) == "social 03-05"

    page.select_option("#channel", "help")
    page.fill("#date", "2026-03-05")
    expect(page.locator("#day")).to_contain_text("The filters hide 5 Mar 2026")
    offered.first.click()
    assert top_text(page) == "news 03-05"

    page.select_option("#channel", "All channels")
    page.fill("#date", "2026-07-20")
    expect(page.locator("#day")).to_contain_text(
        "No messages on 20 Jul 2026. The nearest day is 1 Aug"
    )
    assert top_text(page) == "help 08-01"


def test_a_half_typed_date_moves_nobody_and_leaving_it_keeps_the_filters(show):
    page = show(daily(40), address="#q=clay")
    press(page, "d", "0", "2")
    assert top_text(page) == "clay 0.1"
    press(page, "Escape")
    assert (top_text(page), page.input_value("#search")) == ("clay 0.1", "clay")
    assert page.evaluate("document.activeElement.id") == "timeline"
    # The day and the month are the same, so the browser's order of them does not matter.
    page.locator("#date").click(position={"x": 15, "y": 10})
    assert press(page, *"0202", "Enter") == ["clay 32.1"]
    page.locator("#date").click(position={"x": 15, "y": 10})
    assert press(page, *"01012026") == ["clay 0.1"]
