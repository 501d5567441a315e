"""Bytes become the right text, or the run stops and names `--encoding`."""

import pytest
from readers.exports import EXPORTS, SAID, fields, said

from unbraid.errors import InputError
from unbraid.readers.storage import decoding, unpacking

SENTENCES = [
    ("cp1252", "Ça va très bien, merci. Le thé est déjà prêt à la cuisine, où êtes-vous passés ?"),
    ("cp1252", "Schöne Grüße, möchte jemand Tee? Für später wäre es natürlich auch möglich."),
    ("cp1250", "Cześć, kto chce herbaty? Woda już się zagotowała, proszę przyjść do kuchni."),
    ("cp1251", "Привет всем, кто хочет чаю? Чайник уже закипел, приходите на кухню."),
    ("cp932", "こんにちは、お茶を飲みたい人はいますか。台所に来てください。"),
    ("iso2022_jp_2", "こんにちは、お茶を飲みたい人はいますか。"),
    ("gb18030", "大家好，有人想喝茶吗？水已经烧开了，请到厨房来。"),
    ("cp949", "안녕하세요, 차 마실 사람 있나요? 물이 끓었으니 부엌으로 오세요."),
]
LINES = {
    "irc": ("", "[10:00] <ana> {}\n"),
    "whatsapp": ("", "14/03/2024, 10:00 - ana: {}\n"),
    "csv": ("user,text\n", 'ana,"{}"\n'),
}


def log(texts, format="irc"):
    header, line = LINES[format]
    return header + "".join(map(line.format, texts))


def texts_unless_stopped(chat, content):
    try:
        return fields(chat(content), "text")
    except InputError as error:
        assert "--encoding" in str(error)
        return None


@pytest.mark.parametrize("format", LINES)
@pytest.mark.parametrize(("encoding", "text"), SENTENCES)
def test_older_encodings(chat, warned, format, encoding, text):
    content = log([text] * 3, format).encode(encoding)
    assert fields(chat(content, encoding=encoding), "text") == [text] * 3
    assert not warned()
    assert fields(chat(content), "text") == [text] * 3
    assert f"read as {encoding}; --encoding" in warned()


@pytest.mark.parametrize("format", LINES)
@pytest.mark.parametrize(("encoding", "text"), SENTENCES)
def test_too_little_to_go_by_is_never_garbled(chat, format, encoding, text):
    for length in range(1, 20):
        start = text[:length].strip()
        assert texts_unless_stopped(chat, log([start], format).encode(encoding)) in ([start], None)


@pytest.mark.parametrize("text", [text for _, text in SENTENCES])
def test_a_stray_byte_in_utf8_costs_only_itself_or_stops_the_run(chat, warned, text):
    cut = b"[10:01] <bo> \xd0\xbf\xd0\xbe\xd0\n"
    for before in (0, 1, 3, 50):
        content = log([text] * before).encode() + cut + log([text]).encode()
        right = [*[text] * before, "по\ufffd", text]
        assert texts_unless_stopped(chat, content) in (right, None)
        assert fields(chat(content, encoding="utf-8" if before < 50 else None), "text") == right
    assert "not utf-8 are shown as \ufffd (1)" in warned()


@pytest.mark.parametrize("format", ["jsonl", "slack", "telegram", "telegram-html", "discord-html"])
def test_json_and_html_are_unicode_whatever_their_bytes(chat, warned, format):
    content = EXPORTS[format].replace("kettle", "чайник").encode().replace(b"noon", b"no\xe9n")
    assert fields(chat(content), "text")[:2] == ["is the чайник on?", "yes, since no\ufffdn"]
    assert "not utf-8 are shown as \ufffd (1)" in warned()


@pytest.mark.parametrize("format", EXPORTS)
def test_the_flag_decides_in_every_format(chat, format):
    assert said(chat(EXPORTS[format].encode("gb18030"), encoding="gb18030")) == SAID


def test_a_wrong_encoding_is_reported(chat, warned):
    assert said(chat(EXPORTS["irc"], encoding="ascii"))[1][0] == "bj\ufffd\ufffdrn"
    assert "not ascii" in warned()


@pytest.mark.parametrize("character", "é’🍵")
def test_the_first_character_beyond_ascii_lies_across_two_blocks(chat, warned, character):
    filler = "x" * (unpacking.BLOCK - len(log([""])))
    assert fields(chat(log([filler + character, "ok"])), "text") == [filler + character, "ok"]
    assert fields(chat(log([f"{filler[1:]} {character}"])), "text")[0][-1] == character
    assert not warned()


def test_an_older_encoding_that_shows_only_late(chat):
    encoding, text = SENTENCES[0]
    assert chat(log(["plain"] * 10_000 + [text] * 3).encode(encoding))[-1].text == text


def test_a_run_of_nuls_does_not_make_utf8_another_encoding(chat):
    content = log(["café"] * 5) + "\0" * 30 + "\n" + log(["café"])
    assert fields(chat(content), "text") == ["café"] * 6


def test_line_ends_do_not_depend_on_where_the_blocks_end():
    text = "a\r\nb\rc\n\r\n\rd\u2028e"
    for cut in range(len(text)):
        chunks = text[:cut], text[cut:]
        assert list(decoding.split_lines(chunks, "")) == ["a", "b", "c", "", "", "d\u2028e"]
        assert "".join(decoding.split_lines(chunks, "", keepends=True)) == text
