"""Text and Markdown, the formats for people."""

import io
import re
import sys

import pytest
from markdown_it import MarkdownIt
from writers.samples import HOSTILE, chat, hostile, said, unthreaded

from unbraid.chat import Message
from unbraid.writers import write
from unbraid.writers.escapes import visible

COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def shown(monkeypatch):
    """Return a function that gives what a 60-column terminal, or a pipe, is sent."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.delenv("NO_COLOR", raising=False)

    def show(messages, stream=io.StringIO, **options):
        monkeypatch.setattr(sys, "stdout", stream())
        write(messages, **options)
        return sys.stdout.getvalue()

    return show


def test_text_groups_by_channel_and_thread_with_notices_last(shown):
    assert shown(chat()[:8], format="text").split("\n\n") == [
        "help",
        "┌ Thread 0  3 messages, 2 speakers\n"
        "│ 2026-03-09\n"
        "│ 14:00 ana: my wifi drops, why?\n"
        "│ 14:03 cy → ana: try the other driver\n"
        "│ 14:05 ana: cy: the wifi works now",
        "┌ Thread 1  2 messages, 2 speakers\n"
        "│ 2026-03-09\n"
        "│ 14:01 bob: which editor is best?\n"
        "│ 14:04 dan → bob: vim\n"
        "│         (uncertain link, 31%)",
        "┌ Joins and notices  1 message\n│ 2026-03-09\n│ 14:02 dan has joined",
        "social",
        "┌ Thread 0  2 messages, 2 speakers\n"
        "│ 2026-03-09\n"
        "│ 14:00 eve: lunch anyone?\n"
        "│ 14:01 ana → eve: yes, café at noon",
        "",
    ]


def test_a_notice_that_was_answered_stays_in_its_thread(shown):
    messages = [said(0, "", "dan has joined", kind="system"), said(1, "ana", "welcome", 0, 0)]
    assert re.findall("┌ (.*)", shown(messages, format="text")) == [
        "Thread 0  2 messages, 2 speakers"
    ]


def test_unthreaded_messages_keep_their_order_around_a_known_thread(shown):
    messages = unthreaded(7)
    messages[3].thread = messages[5].thread = "3"
    output = shown(messages, format="markdown")
    assert re.findall(r"## \w+|(?<=: line )\d(?=\n-|\n\n#|\n\n$)", output) == [
        *("## Messages", "0", "1", "2"),
        *("## Thread", "3", "5"),
        *("## Messages", "4", "6"),
    ]


def test_a_terminal_gets_coloured_threads_that_fit_it(shown):
    output = shown([said(0, "ana", "word " * 40)], Terminal)
    assert "\x1b[1;36mana" in output
    lines = COLOUR.sub("", output).splitlines()
    assert 50 < max(map(len, lines)) <= 60
    assert " ".join(lines).count("word") == 40


def test_no_color_is_respected(shown, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert "36m" not in shown(chat(), Terminal)


@pytest.mark.parametrize("options", [{}, {"live": True}, {"format": "csv"}, {"by_thread": True}])
def test_chat_cannot_control_a_terminal(shown, options):
    output = COLOUR.sub("", shown(hostile(), Terminal, **options))
    assert re.sub("\r?\n|^\ufeff", "", output).isprintable()
    assert "[bold red]markup[/] [/nothing] :smile:" in output


def test_a_later_line_cannot_pass_for_a_message(shown):
    output = shown([Message("ana", "hi\rbob: I agree", thread="0")], format="text")
    assert "│ ana: hi\n│   bob: I agree\n" in output


def test_live_text_keeps_the_order_and_tags_the_threads(shown):
    assert shown(chat()[:3], format="text", live=True).splitlines()[1:] == [
        "[help 0] 14:00 ana: my wifi drops, why?",
        "[social 0] 14:00 eve: lunch anyone?",
        "[help 1] 14:01 bob: which editor is best?",
    ]


def test_markdown_has_a_section_for_each_thread(shown):
    assert (
        "## Thread 1: which editor is best?\n\n"
        "2 messages, 2 speakers\n\n"
        "- **bob** (2026-03-09 14:01): which editor is best?\n"
        "- **dan** → bob (14:04): vim *(uncertain link, 31%)*\n\n"
    ) in shown(chat(), format="markdown")


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_chat_stays_text_in_markdown(shown, text):
    messages = [message for message in hostile() if message.text == text]
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(shown(messages, format="markdown"))
    blocks = [token.tag for token in tokens if token.nesting >= 0 and token.type != "inline"]
    assert blocks == ["h1", "h2", "p", "ul", "li", "p", "li", "p"]
    spans = [child for token in tokens for child in token.children or []]
    assert {span.tag for span in spans} <= {"", "strong", "br", "code"}
    assert "html_inline" not in {span.type for span in spans}
    assert sum(span.type == "strong_open" for span in spans) == 2
    last = [token for token in tokens if token.children][-1]
    rendered = "".join("".join(span.content.split()) for span in last.children)
    assert rendered.endswith("".join(visible(text).split()))
