"""What a reader does and sees in the page, and chats to try it on."""

import datetime as dt

from writers.samples import said

#: Scroll by some pixels, and return the number and place of each row that is then on the screen.
SCROLL = """async ([name, pixels]) => {
    const box = document.getElementById(name);
    box.scrollTop += pixels;
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
    const { top, height } = box.getBoundingClientRect();
    return [...box.querySelectorAll("[role=option]")]
        .map((row) => [Number(row.ariaPosInSet), row.getBoundingClientRect()])
        .map(([number, place]) => [number, place.top - top, place.bottom - top - height])
        .filter(([, above, below]) => above < height && below > 2 - height);
}"""

#: Catch the file that the page offers to save, and return its text.
SAVE = """() => {
    let file;
    URL.createObjectURL = (blob) => { file = blob; return "blob:"; };
    HTMLAnchorElement.prototype.click = () => {};
    document.getElementById("save").click();
    return file.text();
}"""


def saved(page):
    return page.evaluate(SAVE)


def scroll(page, pixels, name="timeline"):
    return page.evaluate(SCROLL, [name, pixels])


def on_screen(page, name="timeline"):
    """Return the numbers of the rows on the screen, from 1."""
    return [number for number, _, _ in scroll(page, 0, name)]


def tap(page, selector):
    """Click on something where it is. Playwright's own click may scroll first."""
    box = page.locator(selector).bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def texts(page):
    return page.locator("#timeline .text").all_text_contents()


def top_text(page):
    return page.text_content(f"#timeline-{on_screen(page)[0] - 1} .text")


def cards(page):
    return page.locator(".card .opening bdi:last-child").all_text_contents()


def press(page, *keys):
    """Press keys, and return the text of the message that is then selected."""
    for key in keys:
        page.keyboard.press(key)
    return page.locator('.row[aria-selected="true"] .text').all_text_contents()


def _moved(page, move):
    page.evaluate(f"new Promise((done) => {{ onpopstate = () => done(); {move}; }})")


def back(page):
    _moved(page, "history.back()")


def forward(page):
    _moved(page, "history.forward()")


def visit(page, address):
    """Type an address into the browser, which the page does not reload for."""
    _moved(page, f"location.hash = {address!r}")


def address(page, part):
    """Return the address once it has `part`. The page waits a moment before it changes it."""
    for _ in range(300):
        if part in (found := page.evaluate("location.hash")):
            return found
        scroll(page, 0)
    raise AssertionError(f"the address stayed {found}")


def style(locator, name):
    return locator.evaluate_all(f"nodes => nodes.map(node => getComputedStyle(node).{name})")


def daily(n_threads=80, length=25):
    """Return a thread a day. The first and the last message of each have the word kiln."""
    messages = []
    for thread in range(n_threads):
        first = thread * length
        for at in range(length):
            text = f"{'kiln' if at in (0, length - 1) else 'clay'} {thread}.{at}"
            time = dt.datetime(2026, 1, 1, 9) + dt.timedelta(days=thread, minutes=at)
            parent = first + at - 1 if at else None
            messages.append(said(first + at, f"user{at % 3}", text, parent, first, time=time))
    return messages


def questions():
    """Return five questions and an announcement, in two channels and two months."""

    def at(day, clock):
        return {"time": f"2026-{day}T{clock}:00"}

    return [
        said(0, "ana", "which glaze?", **at("03-01", "09:00")),
        said(1, "bob", "how hot?", **at("03-02", "09:00")),
        said(2, "cy", "cone six", 1, 1, **at("03-02", "09:02")),
        said(3, "dan", "the studio is shut", **at("03-03", "09:00")),
        said(4, "eve", "where is the key?", **at("04-01", "09:00")),
        said(5, "cy", "under the mat", 4, 4, **at("04-01", "12:00")),
        said(6, "eve", "thanks", 5, 4, **at("04-01", "12:01")),
        said(7, "dan", "open again", 3, 3, **at("04-05", "09:00")),
        said(0, "fay", "lunch?", channel="social", **at("02-20", "09:00")),
        said(1, "bob", "a lift?", channel="social", **at("04-02", "09:00")),
        said(2, "ana", "at five", 1, 1, channel="social", **at("04-02", "09:30")),
    ]
