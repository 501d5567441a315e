import json

import pytest
from readers.exports import fields, said


def meeting(*texts):
    """Return a chat as Zoom saves it since 2026."""
    indented = (text.replace("\n", "\n\t") for text in texts)
    header = "2026-01-05 09:00:0{} From Ana to Everyone:\n\t{}\n\t\n"
    return "".join(header.format(*pair) for pair in enumerate(indented))


@pytest.mark.parametrize(
    "line",
    [
        "09:00:0{} From {} to Everyone:\n\t{}\n",
        "2024-03-14 09:00:0{} From {} To Everyone:\n\t{}\n\t\n",
        "09:00:0{} From  {}  to  Everyone : {}\n",
        "09:00:0{}\t From {} : {}\n",
        "00:00:0{}\t{}:\t{}\n",
        "09:00:0{}  {} 對 所有人:\n\t{}\n",
        "09:00:0{} 从 {} 发给 所有人：\n\t{}\n",
        "09:00:0{} 開始 {} 終了 皆様 : {}\n",
        "09:00:0{} От {} кому Все:\n\t{}\n",
        "09:00:0{} De {} à Tout le monde:\n\t{}\n",
    ],
)
def test_zooms_layouts(chat, line):
    lines = [("Ana de Silva", "note: go to it: now"), ("Bo", "ok")]
    assert said(chat("".join(line.format(n, *pair) for n, pair in enumerate(lines)))) == lines


def test_zoom_replies_reactions_and_the_folders_date(chat):
    log = """\
23:59:00 From Ana to Everyone:
\tcan you share the slides?
23:59:30 From Bo to Everyone:
\tReacted to "can you share the sl..." with 👍
00:00:10 From Bo to Ana(Direct Message):
\tReplying to "can you share the sl..."
\t
\tsure
"""
    messages = chat(log, "2024-03-14 23.30.00 Tea/meeting_saved_chat.txt")
    assert fields(messages, "kind", "reply_to", "meta") == [
        ("message", None, {"reactions": {"👍": 1}}),
        ("system", None, {}),
        ("message", "0", {"to": "Ana"}),
    ]
    assert fields(messages, "text", "time")[2] == ("sure", "2024-03-15T00:00:10")


def test_zoom_lines_indented_with_spaces(chat):
    log = (
        "10:00:00 From Ana to Everyone:\n    tea?\n    or coffee?\n"
        '10:00:05 From Bo to Everyone:\n    Replying to "tea?"\n    \n    tea\n'
    )
    assert fields(chat(log), "text", "reply_to") == [("tea?\nor coffee?", None), ("tea", "0")]


def test_a_language_that_is_not_known_is_read_with_a_warning(chat, warned):
    log = "09:00:00 Lähettäjä Ana de Silva vastaanottaja Kaikki:\n\tteetä?\n"
    assert said(chat(log)) == [("Ana de Silva", "teetä?")]
    assert "language is not known" in warned()


def test_a_colon_in_a_name_and_a_private_message_in_another_language(chat):
    log = "09:00:00 From Room 2: Ana to Everyone:\n\ttea?\n09:00:05 Von Bo an Cy (Privat):\n\tja\n"
    assert fields(chat(log), "speaker", "meta") == [("Room 2: Ana", {}), ("Bo", {"to": "Cy"})]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_carriage_returns_in_pasted_text(chat, end):
    pasted = "a = 1\r" * 20 + "08:00:00 From Cy to Everyone:\r\told"
    lines = [
        "09:00:00 From Ana to Everyone:",
        f"\t{pasted}",
        "09:00:05 From Bo to Everyone:",
        "\tok",
    ]
    assert said(chat(end.join(lines))) == [("Ana", pasted.replace("\r", "\n")), ("Bo", "ok")]


@pytest.mark.parametrize(
    ("asked", "opening"),
    [
        ("Does anyone know where the big brown teapot has gone to?", 'Replying to "{:.50}...":'),
        ('Is the "green" tea in?', 'Replying to "{}":'),
        ("tea\nor coffee?", 'Replying to "tea or coffee?":'),
        ("Wo ist die große Kanne?", 'Antwort auf "{:.20}..."\n'),
        ("Где большой чайник?", "Ответ на «{}»"),
        ("Missä iso teekannu on?", 'Vastaus viestiin "{:.15}..."'),
        ("where is the big pot?", "Replying to {:.15}...\n"),
    ],
)
def test_a_reply_quotes_the_start_of_its_message(chat, asked, opening):
    messages = chat(meeting(asked, "lunch?", f"{opening.format(asked)}\nhere"))
    assert fields(messages, "reply_to", "text")[2] == ("0", "here")


def test_a_whole_quote_a_quote_of_nothing_and_a_persons_own_quote(chat):
    own = 'I like "tea"\na lot'
    texts = "tea", "tea or jam?", 'Replying to "tea":\nyes', 'Replying to "earlier":\nno', own
    assert fields(chat(meeting(*texts)), "reply_to", "text")[2:] == [
        ("0", "yes"),
        (None, "> earlier\nno"),
        (None, own),
    ]


@pytest.mark.parametrize(
    "reaction",
    [
        'Reacted to "the kettle is on" with 👍🏽',
        'Reacted to the kettle i... with "👍🏽"',
        'Hat auf "the kettle is on" mit 👍🏽 reagiert',
        '对"the kettle i..."添加了👍🏽',
    ],
)
def test_a_reaction_on_a_line_of_its_own(chat, reaction):
    messages = chat(meeting("the kettle is on", reaction))
    assert fields(messages, "kind", "meta") == [
        ("message", {"reactions": {"👍🏽": 1}}),
        ("system", {}),
    ]


def test_a_reaction_that_is_taken_back(chat):
    texts = "tea", 'Reacted to "tea" with 👍', 'Removed a 👍 reaction from "tea"'
    assert not chat(meeting(*texts))[0].meta["reactions"]


def test_reactions_and_files_under_a_message(chat):
    log = meeting(
        "my cup\nScreenshot 2026-01-05 at 9.00.01 AM.png\nBo Berg, Odalys Prieto:❤️\nCy:🎉",
        "ask Odalys\nmood: 👍\nopen rota.pdf",
    )
    assert fields(chat(log), "text", "meta") == [
        (
            "my cup",
            {
                "reactions": {"❤️": 2, "🎉": 1},
                "attachments": ["Screenshot 2026-01-05 at 9.00.01 AM.png"],
            },
        ),
        ("ask Odalys\nmood: 👍\nopen rota.pdf", {}),
    ]
    hidden = json.dumps([message.to_record() for message in chat(log, pseudonymise=True)])
    assert not any(name in hidden for name in ("Berg", "Odalys", "Prieto"))
