import pytest
from readers.exports import fields, said, zipped

from unbraid.readers import read


@pytest.mark.parametrize(
    "header",
    [
        "14/03/2024, 21:05 - ",
        "3/14/24, 9:05 PM - ",
        "3/14/24, 9:05\u202fPM - ",
        "14/3/24 9:05\u00a0p.\u00a0m. - ",
        "[14.03.24, 21:05:00] ",
        "\u200e[3/14/24, 9:05:00\u202fPM] ",
        "\ufeff14-03-2024 21:05 - ",
        "[2024-03-14, 21:05:00] ",
        "2024/3/14 晚上9:05 - ",
        "2024. 3. 14. 오후 9:05 - ",
        "14.03.24, 9:05 abends - ",
        "14.3.2024 klo 21.05 - ",
        "14/03/2024 à 21:05 - ",
        "14/03/2024 9:05 da noite - ",
        "2024-03-14 21 h 05 - ",
        "14/03/24, 9:05 in the evening - ",
        "14.03.2024 ÖS 9:05 - ",
        "١٤\u200f/٣\u200f/٢٠٢٤، ٩:٠٥ م - ",
        "14/3/2567 21:05 - ",
        "[21:05, 14/03/2024] ",
        "Mar 14, 2024, 9:05 PM - ",
        "14/03/2024 21:05:00: ",
    ],
)
def test_locales(chat, warned, header):
    messages = chat(f"{header}Ana Silva: at 10:30: tea\n{header}李雷: 好\n")
    assert said(messages) == [("Ana Silva", "at 10:30: tea"), ("李雷", "好")]
    assert fields(messages, "time") == ["2024-03-14T21:05:00"] * 2
    assert "ambiguous" not in warned() or header[2] == "-"


def test_midnight_and_noon(chat):
    log = "3/14/24, 12:05 AM - a: x\n3/14/24, 12:05 PM - a: y\n"
    assert fields(chat(log), "time") == ["2024-03-14T00:05:00", "2024-03-14T12:05:00"]


def test_the_last_line_can_settle_the_order(chat, warned):
    log = "01/02/2024, 10:00 - a: x\n" * 9000 + "01/13/2024, 10:00 - a: y\n"
    assert fields(chat(log)[:1], "time") == ["2024-01-02T10:00:00"]
    assert not warned()


def test_an_ambiguous_order_is_announced_and_can_be_set(chat, warned):
    log = "01/02/2024, 10:00 - a: x\n01/03/2024, 10:00 - a: y\n"
    assert fields(chat(log, date_order="dmy"), "time")[1] == "2024-03-01T10:00:00"
    assert not warned()
    assert fields(chat(log), "time")[1] == "2024-01-03T10:00:00"
    assert "assumed month first (--date-order mdy" in warned()


def test_two_digit_year_first(chat):
    log = "".join(f"[24-03-{day} 10:00:00] a: x\n" for day in (14, 15, 16))
    assert fields(chat(log), "time")[2] == "2024-03-16T10:00:00"


def test_a_wrong_order_keeps_the_message(chat, warned):
    assert fields(chat("14/03/2024, 10:00 - a: x\n", date_order="mdy"), "time") == [None]
    assert "line 1: cannot read the time" in warned()
    assert "--date-order" in warned()


def test_lines_of_one_message_include_pasted_chat(chat):
    text = "look:\n\n[10:00, 01/03/2024] Bo: old news\nname, text"
    log = f"14/03/2024, 10:00 - Ana: {text}\n14/03/2024, 10:01 - Bo: yes\n"
    assert said(chat(log.replace("\n", "\r\n"))) == [("Ana", text), ("Bo", "yes")]


def test_notices_have_no_author(chat):
    log = """\
14/03/2024, 10:00 - Ana added Bo
14/03/2024, 10:01 - Ana changed the subject to "Tea: the return"
14/03/2024, 10:02 - Ana: hi
"""
    assert fields(chat(log), "speaker", "kind") == [("", "system")] * 2 + [("Ana", "message")]


def test_ios_marks_mentions_and_attachments(chat):
    log = """\
[14/03/2024, 10:00:00] Tea Club: \u200eAna created this group
\u200e[14/03/2024, 10:01:00] ~\u202fBo: \u200e<attached: cup.jpg>
[14/03/2024, 10:02:00] \u202a+44 7700 900123\u202c: nice @\u2068~Bo\u2069
[14/03/2024, 10:03:00] Ana: \u200eThis message was deleted.
"""
    messages = chat(zipped({"_chat.txt": log, "cup.jpg": b"\xff\xd8\0\x10\0\1"}), "Tea Club.zip")
    assert fields(messages, "speaker", "kind", "text") == [
        ("", "system", "Ana created this group"),
        ("Bo", "message", ""),
        ("+44 7700 900123", "message", "nice @Bo"),
        ("Ana", "message", ""),
    ]
    assert messages[1].meta == {"attachments": ["cup.jpg"]}
    assert messages[0].channel == "Tea Club"


def test_times_out_of_order_keep_their_place(chat):
    log = "14/03/2024, 10:05 - a: first\n14/03/2024, 10:01 - b: second\n"
    assert fields(chat(log), "text") == ["first", "second"]


def test_two_exports_in_one_file(chat, warned):
    ios, android = "[14/03/2024, 09:01:05] Ana: old\n", "4/20/24, 10:00 - Ana: new\n"
    assert fields(chat(ios + android), "text") == ["old", "new"]
    assert not warned()
    assert fields(chat(android + ios), "text") == ["new", "old"]
    assert "taken for another export" in warned()
    assert len(chat(android + ios + android)) == 2
    assert "taken for pasted chat" in warned()


@pytest.mark.parametrize(
    "marker", [" <This message was edited>", " \u200e<Se editó este mensaje.>"]
)
def test_the_edited_marker(chat, marker):
    messages = chat(f"14/03/2024, 10:00 - Ana: under\nthe mat{marker}\n")
    assert fields(messages, "text", "meta") == [("under\nthe mat", {"edited": True})]


def test_no_space_after_the_colon(chat):
    lines = ["周大海:八点", "Bo:note: water", "Bo:10:30 ok", "+44 7700 900123:10 cups", "R2: 10"]
    assert said(chat("".join(f"[2025/3/8 14:02:11] {line}\n" for line in lines))) == [
        ("周大海", "八点"),
        ("Bo", "note: water"),
        ("Bo", "10:30 ok"),
        ("+44 7700 900123", "10 cups"),
        ("R2", "10"),
    ]


def test_notices_that_look_like_speech(chat):
    lines = [
        "Ana: \u200eAna deleted this group's icon",
        "Ana: \u200eAna changed the group name to “Plot: call rota”",
        "Ana changed the subject to: Trip",
        "Ana set the meeting for 10:30",
        "Bo: \u200eMissed voice call",
    ]
    log = "".join(f"[14.03.2024, 09:00:10] {line}\n" for line in lines)
    assert fields(chat(log), "kind") == ["system"] * 5


@pytest.mark.parametrize(
    ("written", "text", "meta"),
    [
        ("This message was deleted", "", {"deleted": True}),
        ("This message was deleted by admin Bo Berg", "", {"deleted": True}),
        ("Diese Nachricht wurde gelöscht.", "", {"deleted": True}),
        ("Данное сообщение удалено", "", {"deleted": True}),
        ("<Media omitted>", "", {"attachments": ["Media omitted"]}),
        ("<Médias omis>\nma tasse", "ma tasse", {"attachments": ["Médias omis"]}),
        ("<Без медиафайлов>", "", {"attachments": ["Без медиафайлов"]}),
        ("<メディアなし>", "", {"attachments": ["メディアなし"]}),
        ("rota 2.pdf (Datei angehängt)\nder Plan", "der Plan", {"attachments": ["rota 2.pdf"]}),
        ("IMG-20240314-WA0001.jpg (liite)", "", {"attachments": ["IMG-20240314-WA0001.jpg"]}),
        ("jam dua <Pesan ini telah diedit>", "jam dua", {"edited": True}),
        ("POLL:\nTea?\nOPTION: yes (2 votes)\nOPTION: no (0 votes)", "Tea?\nyes\nno", {}),
        ("location: https://maps.google.com/?q=1,2", "https://maps.google.com/?q=1,2", {}),
        ("This message was deleted, why?", None, {}),
        ("see example.org (the new one)", None, {}),
        ("<insert joke here>", None, {}),
        ("use <media> or <editor>", None, {}),
    ],
)
def test_androids_own_words_are_not_speech(chat, written, text, meta):
    messages = chat(f"14/03/2024, 10:00 - Ana: {written}\n")
    right = written if text is None else text
    assert fields(messages, "speaker", "text", "meta") == [("Ana", right, meta)]


@pytest.mark.parametrize(
    ("written", "text", "file"),
    [
        ("|kuva jätetty pois", "", "kuva jätetty pois"),
        ("my cup\nand saucer |Bild weggelassen", "my cup\nand saucer", "Bild weggelassen"),
        ("look |<adjunto: 001-PHOTO.jpg>", "look", "001-PHOTO.jpg"),
    ],
)
def test_ios_marks_a_file_in_any_language(chat, written, text, file):
    messages = chat(f"|[14/03/2024, 10:00:00] Ana: {written}\n".replace("|", "\u200e"))
    assert fields(messages, "speaker", "text", "meta") == [("Ana", text, {"attachments": [file]})]


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    ("later", "text"),
    [
        ("Se eliminó este mensaje.", ""),
        ("my code is gone <This message was edited>", "my code is gone"),
    ],
)
def test_a_later_exports_deletion_or_edit_stands(save, place, later, text):
    def export(folder, changed, *more):
        texts = [*["hi", "ok"][:place], changed, *["hi", "ok"][place:], *more]
        return save("".join(f"14/03/2024, 10:00 - Bo: {t}\n" for t in texts), f"{folder}/chat.txt")

    old, new = export("a", "my code is 7731"), export("b", later, "bye")
    right = [*["hi", "ok"][:place], text, *["hi", "ok"][place:], "bye"]
    assert fields(read(old, new), "text") == fields(read(new, old), "text") == right


def test_a_deletion_that_both_exports_have_takes_no_other_message(save):
    lines = [f"14/03/2024, 10:00 - Bo: {text}\n" for text in ("first", "This message was deleted")]
    paths = save("".join(lines), "a/chat.txt"), save(lines[1], "b/chat.txt")
    assert fields(read(*paths), "text") == ["first", ""]
