"""Corrections in the page: making, listing, undoing, remembering and saving them."""

import json

import pytest
from page.steps import cards, press, questions, saved, texts, visit
from playwright.sync_api import expect
from writers.samples import chat, said

import unbraid
from unbraid.chat.corrections import Corrections, apply_corrections


def records(page):
    return [json.loads(line) for line in saved(page).splitlines()]


@pytest.fixture
def save(tab, tmp_path):
    def to_file(name="corrections.jsonl"):
        (tmp_path / name).write_text(saved(tab), encoding="utf-8")
        return tmp_path / name

    return to_file


def test_a_link_is_corrected_remembered_and_undone(show):
    page = show(chat())
    page.locator(".row", has_text="vim").click()
    page.click("#relink")
    page.locator(".row", has_text="other driver").click()
    assert texts(page)[1:3] == ["try the other driver", "vim"]
    # The question that lost its answer is open again.
    assert page.text_content("#n-unanswered") == "2"
    page.reload()
    assert (press(page), page.text_content("#save")) == (["vim"], "Save 1 correction")
    page.click("#undo")
    assert texts(page) == ["which editor is best?", "vim"]
    expect(page.locator("#save")).to_be_hidden()


def test_change_parent_shows_what_can_be_chosen_and_cancel_restores_the_filters(show):
    page = show(chat(), address="#q=vim&speaker=dan&in=help&message=4")
    page.click("#relink")
    earlier = ["my wifi drops, why?", "which editor is best?", "try the other driver"]
    assert texts(page) == [*earlier, "vim"]
    page.fill("#search", "editor")
    assert texts(page) == ["which editor is best?"]
    page.click("#cancel")
    assert (texts(page), press(page), page.input_value("#search")) == (["vim"], ["vim"], "vim")
    assert page.input_value("#speaker") == "dan"


def test_the_messages_before_are_on_the_screen_when_a_parent_is_chosen(show):
    page = show((said(at, "ana", f"line {at}") for at in range(99)), address="#message=70")
    press(page, "r")
    for text in ("line 55", "line 70"):
        expect(page.locator(".row", has_text=text)).to_be_in_viewport()


def test_a_split_of_the_platforms_thread_is_one_correction(show, save):
    given = [said(at, "ana", f"line {at}", thread=0) for at in range(5)]
    for message in given:
        message.reply_source, message.thread_source = None, "given"
    page = show(given)
    press(page, "End", "k", "k", "x")
    assert texts(page) == ["line 2", "line 3", "line 4"]
    assert [(each["id"], each["reply_to"]) for each in records(page)] == [("2", None)]
    linked = list(unbraid.Threader.from_pretrained("fast").link(apply_corrections(given, save())))
    assert [message.thread for message in linked] == ["0", "0", "2", "2", "2"]
    assert [message.id for message in linked if message.meta] == ["2"]


def test_a_root_can_lose_the_parent_that_it_was_guessed_to_have_in_another_thread(show, save):
    messages = [said(0, "ana", "kiln"), said(1, "bob", "lunch", 0, 1, confidence=0.9999)]
    page = show(messages, address="#message=1")
    assert "replies to ana (0) · 99% confidence" in page.text_content("#details")
    page.click("#split")
    assert [each.reply_to for each in Corrections(save()).applied(messages)] == [None, None]


def test_corrections_are_listed_and_undone_in_a_page_that_was_written_with_them(show, save):
    page = show(chat(), address="#message=3")
    press(page, "x")
    visit(page, "#message=6")
    press(page, "m")
    first = save("first.jsonl")
    page.evaluate("localStorage.clear()")

    page = show(Corrections(first).applied(chat()), address="#message=3&thread=3")
    assert (len(texts(page)), page.text_content("#n-unanswered")) == (2, "1")
    assert [each["made"] for each in records(page)] == [
        json.loads(line)["made"] for line in first.read_text().splitlines()
    ]
    page.click("#show-corrections")
    listed = page.locator("#correction-list li")
    assert listed.locator("small").all_text_contents() == ["Marked as resolved", "Starts a thread"]
    listed.last.get_by_text("Undo").click()
    page.click("#close-corrections")
    assert texts(page) == ["my wifi drops, why?", "try the other driver", "cy: the wifi works now"]
    page.reload()
    assert page.text_content("#save") == "Save 1 correction"
    # The undoing holds against the file that still has the correction.
    linked = Corrections([save("second.jsonl"), first]).applied(chat())
    assert [
        (each.id, list(each.meta)[:1]) for each in linked if each.channel == "help" and each.meta
    ] == [("6", ["marked"])]


def test_a_question_is_marked_as_resolved_or_as_no_question(show):
    page = show(questions(), address="#status=unanswered&in=help&message=0")
    page.click("#resolve")
    assert (cards(page), press(page)) == (["lunch?"], ["lunch?"])
    page.click("#dismiss")
    assert (cards(page), page.text_content("#n-unanswered")) == ([], "0")
    visit(page, "#view=overview")
    assert page.locator(".tile b").all_text_contents()[1:5] == ["4", "75%", "25%", "0"]
    assert [each["mark"] for each in records(page)] == ["resolved", "no question"]
    visit(page, "#in=social&message=0")
    page.click("#undo")
    assert page.text_content("#n-unanswered") == "1"


def test_two_tabs_keep_each_others_corrections(show):
    page = show(chat(), address="#message=3")
    other = page.context.new_page()
    other.goto(page.url.replace("message=3", "message=4"))
    for each in (page, other):
        each.click("#split")
    expect(page.locator("#save")).to_have_text("Save 2 corrections")
    assert [each["id"] for each in records(other)] == ["3", "4"]
    other.close()


def test_remembered_corrections_outlast_a_new_first_channel_and_an_edit(show):
    def export(*first, text):
        lines = [said(900, "ana", "which kiln?"), said(907, "bob", text, 900, 900)]
        return [*first, *lines]

    press(show(export(text="the gas one"), address="#message=907"), "x")
    page = show(export(said(0, "cy", "hello", channel="new"), text="the gas kiln"))
    assert page.locator(".row:has-text('corrected') .text").all_text_contents() == ["the gas kiln"]
    assert "gas" not in page.evaluate("JSON.stringify(localStorage)")


def test_corrections_that_a_browser_stored_by_id_are_taken_over(show):
    page = show(chat(), address="#message=4&thread=4")
    key = 'unbraid corrections ["help","0","2026-03-09T14:00:00","ana"]'
    page.evaluate('(key) => localStorage.setItem(key, \'[["help","4","0"]]\')', key)
    page.reload()
    assert [(each["id"], each["reply_to"]) for each in records(page)] == [("4", "0")]


def test_a_browser_that_stores_nothing_says_so_and_still_saves(show):
    page = show(chat(), address="#message=3")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    press(page, "x")
    expect(page.locator("#saying")).to_contain_text("will not remember")
    assert [each["id"] for each in records(page)] == ["3"]


def test_the_corrections_are_downloaded(show):
    page = show(chat())
    if page.context.browser.browser_type.name != "chromium":
        pytest.skip("Firefox saves the file, but does not tell Playwright")
    press(page, "j", "n", "x")
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.suggested_filename == "corrections.jsonl"
