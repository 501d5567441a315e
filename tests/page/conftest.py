"""Each test of the page runs in headless Chromium and in headless Firefox."""

import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from unbraid.insights import Question
from unbraid.writers import write

# The system's browsers, and not Playwright's own builds. Firefox is driven over WebDriver BiDi.
BROWSERS = {
    "chromium": (("chromium", "chromium-browser"), {"args": ["--disable-gpu"]}),
    "firefox": (("firefox-esr", "firefox"), {"channel": "moz-firefox"}),
}


# For one module only: while Playwright is open, no other test can start an event loop.
@pytest.fixture(scope="module", params=BROWSERS)
def tab(request):
    programs, settings = BROWSERS[request.param]
    path = next(filter(None, map(shutil.which, programs)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{programs[0]} is not on PATH")
    with sync_playwright() as playwright:
        browser = getattr(playwright, request.param).launch(executable_path=path, **settings)
        yield browser.new_context().new_page()
        browser.close()


def by_marks(messages):
    """Stands in for the model of questions, so that these tests do not change when it does."""
    messages = list(messages)
    for at, asked in enumerate(messages):
        if not asked.text.endswith("?") or "://" in asked.text:
            continue
        replies = (m for m in messages[at:] if (m.channel, m.reply_to) == (asked.channel, asked.id))
        reply = next((each for each in replies if each.speaker != asked.speaker), None)
        fields = asked.channel, asked.id, asked.thread, asked.speaker, asked.time, asked.text, None
        if reply is None:
            yield Question(*fields, "unanswered", 1.0)
        else:
            wait = (reply.time - asked.time).total_seconds()
            yield Question(*fields, "answered", 1.0, reply.id, first_response_seconds=wait)


def by_text(questions):
    texts = [each.text for each in questions]
    again = (each for each in questions if texts.count(each.text) > 1)
    return [replace(each, group=texts.index(each.text) + 1) for each in again]


@pytest.fixture
def show(tab, tmp_path, monkeypatch):
    """Return a function that opens a chat. Any error or further request fails the test."""
    monkeypatch.setattr("unbraid.writers.page.questions", by_marks)
    monkeypatch.setattr("unbraid.writers.page.repeated", by_text)
    path, faults = tmp_path / "page.html", []
    own = (path.as_uri(), "blob:", "data:")
    listeners = {
        "pageerror": lambda error: faults.append(error.stack or error),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.url.startswith(own) or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(messages, width=1200, address="", height=700):
        write(messages, path)
        tab.goto("about:blank")
        if tab.viewport_size != (size := {"width": width, "height": height}):
            tab.set_viewport_size(size)
        tab.goto(path.as_uri() + address)
        return tab

    yield open_page
    tab.evaluate("localStorage.clear()")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
