"""What the page shows of a chat, and its search, filters and keys."""

import pytest
from page.steps import (
    cards,
    daily,
    on_screen,
    press,
    questions,
    scroll,
    style,
    tap,
    texts,
    top_text,
)
from playwright.sync_api import expect
from writers.samples import HOSTILE, chat, hostile, said, unthreaded

from unbraid.chat import Message
from unbraid.writers.escapes import visible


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


def test_the_theme_can_be_switched_and_is_remembered(show):
    page = show(chat())
    backgrounds = style(page.locator("body"), "backgroundColor")
    page.click("#theme")
    page.reload()
    backgrounds += style(page.locator("body"), "backgroundColor")
    assert backgrounds == ["rgb(255, 255, 255)", "rgb(20, 22, 28)"]


def test_the_theme_follows_the_system(show):
    page = show(chat())
    if page.context.browser.browser_type.name != "chromium":
        pytest.skip("only Chromium can be told that the system is dark")
    page.emulate_media(color_scheme="dark")
    backgrounds = style(page.locator("body"), "backgroundColor")
    page.emulate_media(color_scheme="light")
    assert backgrounds == ["rgb(20, 22, 28)"]


def test_hostile_text_stays_text(show):
    page = show(hostile())
    for text in HOSTILE:
        assert press(page, "j", "j") == [visible(text)]
        assert "\u202e" not in page.inner_text("body")
    assert page.locator("img, a[href]:not([href^=http]), .list script, .list b").count() == 0
    press(page, "o")
    assert page.locator("img, #overview script").count() == 0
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
    assert scroll(page, 10**9)[-1][0] == n
    before = scroll(page, -300_000)
    assert n * 0.4 < before[0][0] < n * 0.6
    for pixels in [400] * 5 + [-400] * 10:
        after = scroll(page, pixels)
        assert after[0][1] <= 0 <= after[-1][2]
        was = {number: top for number, top, _ in before}
        moves = [was[number] - top for number, top, _ in after if number in was]
        assert moves[0] == pytest.approx(pixels, abs=1)
        before = after
    assert page.locator(".row").count() < 100
    assert scroll(page, -(10**9))[0][:2] == [1, 0]
    assert press(page, "End")[0].startswith(f"number {n - 1}")
    expect(page.locator('.row[aria-selected="true"]')).to_be_in_viewport(ratio=0.95)


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("cafe", ["Café", "cafe\u0301"]),
        ("DON'T", ["don’t"]),
        ("“boot speed”", ["boot speed"]),
        ('"boot spe', ["boot spe"]),
        ("strasse", ["Straße"]),
        ("ガス", ["ｶﾞｽ"]),
        ("rota.pdf", ["rota.pdf"]),
    ],
)
def test_search_ignores_accents_and_the_kind_of_quote(show, query, marked):
    lines = ["Café or cafe\u0301", "I don’t", "boot speed", "speed of boot", "ﬁ Straße", "ｶﾞｽ カス"]
    files = {"attachments": ["https://example.invalid/7/rota.pdf?key=1"]}
    page = show([*map(said, range(6), "abcdef", lines), said(6, "g", "", meta=files)])
    page.fill("#search", query)
    assert page.locator("mark").all_text_contents() == marked
    assert len(texts(page)) == 1


def test_each_line_has_its_own_direction_and_code_is_monospaced(show):
    lines = "جرب هذا\nrun();\n@Zed Lee שלום לך\nKim: مرحبا يا صديق\n@Quy the word זה means this"
    page = show([said(0, "ana", lines), said(1, "bob", "use `ls`\n```\nx = 1\n```")])
    left_of = """(text, letters) => Object.fromEntries(letters.map((letter) => {
        const nodes = document.createTreeWalker(text, NodeFilter.SHOW_TEXT), range = new Range();
        while (!nodes.nextNode().data.includes(letter));
        const at = nodes.currentNode.data.indexOf(letter);
        range.setStart(nodes.currentNode, at);
        range.setEnd(nodes.currentNode, at + 1);
        return [letter, range.getBoundingClientRect().left];
    }))"""
    left = page.locator(".text").first.evaluate(left_of, list("جهr;ZשKحQז"))
    for pair in ("هج", "r;", "שZ", "حK", "Qז"):
        assert left[pair[0]] < left[pair[1]], pair
    assert page.locator("code").all_text_contents() == ["`ls`", "```\nx = 1\n```"]
    assert all("monospace" in family for family in style(page.locator("code"), "fontFamily"))


def test_only_a_web_address_is_a_permalink(show):
    addresses = ["https://example.invalid/m/0", "javascript:window.hacked=1"]
    page = show(said(at, "ana", "hi", meta={"permalink": it}) for at, it in enumerate(addresses))
    assert page.locator(".row a").evaluate_all("all => all.map(a => a.href)") == addresses[:1]
    press(page, "j")
    assert page.get_attribute("#original", "href") == addresses[0]
    press(page, "j")
    expect(page.locator("#original")).to_be_hidden()


def test_web_addresses_in_messages_are_links(show):
    text = (
        "see https://example.invalid/a_(b), (HTTP://example.invalid/c?d=1&e). http:// "
        "javascript:alert(1) file:///x ftp://example.invalid `https://example.invalid/code` "
        "https://example.invalid/f。はい"
    )
    page = show([said(0, "ana", text)])
    links = page.locator(".text a").evaluate_all("all => all.map(a => [a.href, a.rel])")
    paths = [
        "https://example.invalid/a_(b)",
        "http://example.invalid/c?d=1&e",
        "https://example.invalid/f",
    ]
    assert links == [[path, "noreferrer"] for path in paths]
    assert texts(page) == [text]


def test_two_people_with_one_name_are_told_apart(show):
    page = show(said(at, "Sam", f"from {it}", speaker_id=it) for at, it in enumerate(["U1", "U2"]))
    assert page.locator(".speaker").all_text_contents() == ["Sam (1)", "Sam (2)"]
    page.select_option("#speaker", "Sam (2)")
    assert press(page, "Escape", "End", "s") == texts(page) == ["from U2"]
    assert "by U2" in page.text_content("#details")


@pytest.mark.parametrize(
    ("order", "first"),
    [
        ("Newest", ["a lift?", "where is the key?"]),
        ("Longest", ["where is the key?", "how hot?"]),
        ("Last active", ["the studio is shut", "a lift?"]),
        ("Longest unanswered", ["lunch?", "which glaze?", "where is the key?", "a lift?"]),
    ],
)
def test_threads_are_sorted(show, order, first):
    page = show(questions())
    page.select_option("#sort", label=order)
    assert cards(page)[: len(first)] == first


def test_the_unanswered_count_equals_its_list(show):
    later = said(8, "bob", "and which glaze for the lid?", 6, 4, time="2026-04-06T09:00:00")
    page = show([*questions(), later])
    page.click("#unanswered")
    for choose, count in [
        (lambda: None, 3),
        (lambda: page.fill("#search", "glaze"), 2),
        (lambda: page.select_option("#speaker", "bob"), 1),
        (lambda: page.select_option("#channel", "social"), 0),
    ]:
        choose()
        shown = [page.text_content(name) for name in ("#n-unanswered", "#n-threads")]
        assert (shown, len(cards(page)), len(texts(page))) == ([str(count)] * 2, count, count)


def test_page_down_skips_no_text(show):
    page = show(said(at, "ana", "line\n" * (at * at % 50)) for at in range(12))
    seen = scroll(page, 0)
    height = page.evaluate("document.getElementById('timeline').clientHeight")
    while seen[-1][0] < 12 or seen[-1][2] > 1:
        tops = {number: top for number, top, _ in seen}
        press(page, "PageDown")
        seen = scroll(page, 0)
        assert 0 < tops[seen[0][0]] - seen[0][1] < height


def test_a_long_message_is_read_with_the_arrow_keys(show):
    page = show([said(0, "ana", "line\n" * 50), said(1, "bob", "next")])
    press(page, "ArrowDown")
    for _ in range(20):
        unseen = scroll(page, 0)[0][2]
        if press(page, "ArrowDown") == ["next"]:
            break
    assert unseen <= 1
    assert on_screen(page)[-1] == 2


def test_the_keys_stop_at_the_end_of_a_long_last_message(show):
    page = show([said(0, "ana", "first"), said(1, "bob", "line\n" * 90)])
    for key in ("End", "ArrowDown", "PageDown", "j", "End"):
        press(page, key)
        assert abs(scroll(page, 0)[-1][2]) <= 1, key


def test_a_search_hit_deep_in_a_message_is_scrolled_to(show):
    page = show(said(at, "ana", "line\n" * 80 + "kiln" + "\nline" * 80) for at in range(2))
    page.fill("#search", "kiln")
    expect(page.locator("mark").first).to_be_in_viewport()
    press(page, "Enter", "j")
    expect(page.locator("#timeline-1 mark")).to_be_in_viewport()
    press(page, "Enter")
    expect(page.locator("mark")).to_be_in_viewport()


@pytest.mark.parametrize(("width", "height"), [(568, 320), (844, 390), (960, 480), (320, 568)])
def test_a_small_screen_goes_to_the_messages_and_does_not_scroll_sideways(show, width, height):
    page = show(questions(), width, "#in=help&thread=0&message=0", height)
    too_wide = """[...document.querySelectorAll("html, header, #overview, .table, main > *")]
        .filter((node) => node.scrollWidth > node.clientWidth)
        .map((node) => node.id || node.tagName)"""
    assert page.evaluate(too_wide) == []
    if width > height:
        assert page.locator("#timeline").bounding_box()["height"] > 0.65 * height
    page.click("#copy")
    expect(page.locator("#saying")).to_contain_text("Copied 1 message.")
    expect(page.locator("#saying")).to_be_in_viewport(ratio=1)
    page.click("#to-overview")
    assert page.evaluate(too_wide) == []


def test_a_double_click_does_not_close_what_it_opened(show):
    page = show(chat())
    page.locator(".card", has_text="lunch").dblclick()
    assert texts(page) == ["lunch anyone?", "yes, café at noon"]
    press(page, "Escape")
    page.locator(".row", has_text="other driver").dblclick()
    assert len(texts(page)) == 3


def test_a_phone_reaches_the_threads_and_has_big_controls(show):
    page = show(daily(), width=360)
    page.click("#to-threads")
    scroll(page, 1_500, "threads")
    before = on_screen(page, "threads")
    tap(page, f"#threads-{before[1] - 1}")
    assert top_text(page) == f"kiln {before[1] - 1}.0"
    page.click("#more")
    sizes = "all => all.map(node => Math.min(node.offsetWidth, node.offsetHeight))"
    assert min(page.locator(":is(button, input, select):visible").evaluate_all(sizes)) >= 44
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.click("#more")
    page.click("#back")
    assert on_screen(page, "threads") == before
