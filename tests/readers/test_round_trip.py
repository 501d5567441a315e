"""A random chat with awkward text comes back from every format: each message, speaker and word."""

import re
from itertools import product

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from readers.chat_writers import WRITERS, Said

from unbraid.readers import FORMATS

NAMES = [
    "ana",
    "Ana de Silva",
    "Ana to Bo",
    "O'Neil, Jr.",
    "R&D",
    "Иван",
    "林小雨",
    "نور",
    "Zoë 🍵",
]
LINE_BREAKS = ["\n", "\n\n", "\r\n", "\r", "\v", "\f", "\x85", "\u2028", "\u2029"]
#: What starts a message, or a file, in some format.
HEADERS = [
    "[10:15] <bo> old news",
    "2024-03-01 10:15:00\tbo\told news",
    "01/03/2024, 10:15 - Bo: old news",
    "[01/03/2024, 10:15:00] Bo: old news",
    "10:15:00 From Bo to Everyone:",
    "--- Day changed Fri Mar 01 2024",
    "10:15\tBo\told news",
    "Fri, 01/03/2024",
    "2024. 3. 1. 오전 10:15, Bo : old news",
    "[Bo] [오전 10:15] old news",
    "2024-03-01 10:15:00 Bo(12345)",
    "00:01.000 --> 00:02.000",
    "WEBVTT",
    "time,user,text",
    '{"speaker": "bo", "text": "old news"}',
    '<div class="message default" data-message-id=1>',
]
WORDS = [
    *("tea", "привет", "お茶", "차", "شاي", "चाय", "ชา", "é", "👩\u200d🍳", "10:30", "bo:", "1,5"),
    *(
        '"',
        '"a b"',
        "'",
        ",",
        ";",
        "|",
        "\t",
        "\\",
        "\\n",
        "\\x0C",
        "=1+1",
        "- ",
        "> ",
        "```",
        "NaN",
    ),
    *("<b>", "</p>", "<!--", "&amp;", "&", "a < b", "// a", "[a]", "https://a.example/?b=1&c=2"),
]

pieces = st.sampled_from(LINE_BREAKS) | st.sampled_from(HEADERS) | st.sampled_from(WORDS)
spaced = st.tuples(pieces, st.sampled_from(["", " ", "\n", "\r"])).map("".join)
texts = st.lists(spaced, min_size=1, max_size=6).map("".join).filter(str.split)
chats = st.lists(st.tuples(st.sampled_from(NAMES), texts), min_size=1, max_size=6)


def test_every_format_has_a_writer():
    assert WRITERS.keys() == FORMATS.keys()


@pytest.mark.parametrize("format", WRITERS)
@settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(chats)
def test_every_message_speaker_and_word_comes_back(chat, format, pairs):
    writer = WRITERS[format]
    written = [
        Said(index, 100 + NAMES.index(name), writer.name(name), writer.text(text))
        for index, (name, text) in enumerate(pairs)
    ]
    messages = chat(writer.write(written), strict=True)
    assert [(m.kind, m.speaker, m.text.split()) for m in messages] == [
        ("message", said.speaker, said.text.split()) for said in written
    ]


@pytest.mark.parametrize("format", ["irc", "whatsapp", "zoom", "line", "kakaotalk", "qq", "csv"])
def test_the_first_line_decides_the_format_of_a_short_file(chat, format):
    writer = WRITERS[format]
    for pasted, line_break in product([*HEADERS, " <b> old news"], ["\n", "\r", "\r\v"]):
        text = writer.text(f"look{line_break}{pasted}")
        messages = chat(writer.write([Said(0, 100, "ana", text)]), strict=True)
        assert [(m.speaker, m.text.split()) for m in messages] == [("ana", text.split())]


@pytest.mark.parametrize("format", ["irc", "whatsapp", "zoom", "line", "kakaotalk", "qq"])
def test_a_terminals_colours_hide_no_header(chat, format):
    clean = WRITERS[format].write([Said(n, 100 + n, f"user{n}", "tea") for n in range(3)])
    coloured = re.sub(r".*user[12].*", "\x1b[1;32m\\g<0>\x1b[0m", clean)
    assert coloured != clean and chat(coloured) == chat(clean)
