import gzip
import io
import json
import os
import re
import sys

import pytest
from readers.exports import EXPORTS, SAID, fields, json_lines, said

from unbraid import Message, read
from unbraid.errors import InputError
from unbraid.readers import follow, following


@pytest.fixture
def piped(monkeypatch):
    def piped(text, **options):
        monkeypatch.setattr(sys, "stdin", io.StringIO(text))
        return list(follow("-", **options))

    return piped


@pytest.fixture
def while_waiting(monkeypatch):
    """Take one step each time that the reader waits, and then press Ctrl-C."""

    def while_waiting(*steps):
        steps = list(steps)

        def wait(seconds):
            if not steps:
                raise KeyboardInterrupt
            steps.pop(0)()

        monkeypatch.setattr(following.time, "sleep", wait)

    return while_waiting


def append(path, data):
    with path.open("ab") as stream:
        stream.write(data)


@pytest.mark.parametrize("format", ["irc", "jsonl"])
def test_each_line_is_yielded_before_the_next_is_written(monkeypatch, format):
    reader, writer = os.pipe()
    os.set_blocking(reader, False)  # Reading ahead would see an end here, and not hang.
    with os.fdopen(reader) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        messages = follow("-")
        for line, expected in zip(EXPORTS[format].splitlines(), SAID, strict=True):
            os.write(writer, f"{line}\n".encode())
            assert said([next(messages)]) == [expected]
        os.close(writer)
        assert list(messages) == []


def test_ids_and_parents_are_left_alone(piped):
    records = {"speaker": "a", "text": "x", "reply_to": "gone", "addressees": {"b": 1}}
    assert fields(piped(json_lines(records)), "id", "reply_to", "meta") == [(None, "gone", {})]


def test_options(piped, warned):
    messages = piped(f"\n{EXPORTS['jsonl']}oops\n", since="2024-03-14T10:32", pseudonymise=True)
    assert fields(messages, "speaker") == ["anon3", "anon1"]
    assert "standard input, line 6" in warned()


def test_a_further_line_is_a_message_of_its_own(piped):
    assert said(piped("[2024-03-14 10:00:00] <ana> a\nb\n")) == [("ana", "a"), ("ana", "b")]


def test_a_half_written_line_waits(save, while_waiting):
    path = save(b"[10:00] <a> caf\xc3")
    while_waiting(lambda: append(path, b"\xa9"), lambda: append(path, b"s\n[10:01] <a> unfin"))
    assert said(follow(path)) == [("a", "cafés")]


def test_truncation_and_rotation(save, while_waiting):
    path = save("[10:00] <a> one\n")

    def rotate():
        append(path, b"[10:03] <a> four\n")
        path.rename(path.with_suffix(".1"))

    while_waiting(
        lambda: save("[10:01] <a> two, in a file that is now longer\n"),
        lambda: save(""),
        lambda: save("[10:02] <a> three\n"),
        rotate,
        lambda: save("[10:04] <a> five\n"),
    )
    assert [message.text[:3] for message in follow(path)] == ["one", "two", "thr", "fou", "fiv"]


def test_a_line_that_reaches_the_old_file_after_rotation_is_read(save, while_waiting):
    path = save("[10:00] <a> one\n")
    while_waiting(
        lambda: (path.rename(path.with_suffix(".1")), save("")),
        lambda: append(path.with_suffix(".1"), b"[10:01] <a> two\n"),
        lambda: append(path, b"[10:02] <a> three\n"),
    )
    assert [message.text for message in follow(path)] == ["one", "two", "three"]


@pytest.mark.parametrize("in_place", [False, True])
def test_a_longer_copy_repeats_nothing(save, while_waiting, in_place):
    def log(length):
        return "".join(f"[10:0{number}] <a> {number}\n" for number in range(length))

    path = save(log(4))
    halves = [lambda: save(log(2)), lambda: save(log(6))]
    while_waiting(*halves if in_place else [lambda: save(log(6), "new").replace(path)])
    assert [message.text for message in follow(path)] == list("012345")


def test_a_new_log_may_open_as_the_old_one_did(save, while_waiting):
    path = save("<a> morning\n<a> one\n")
    while_waiting(lambda: save("<a> morning\n<a> two\n"))
    assert [message.text for message in follow(path)] == ["morning", "one", "morning", "two"]


def test_every_broken_line_is_told_and_none_decides_the_format(piped):
    places = []
    lines = "oops\n" * 12 + json_lines({"speaker": "a", "text": "x"}, {"text": "y"})
    assert said(piped(lines, on_broken=lambda place, _: places.append(place))) == [("a", "x")]
    assert places == [f"line {number}" for number in (*range(1, 13), 14)]


def test_what_cannot_be_followed(save, piped, tmp_path):
    with pytest.raises(InputError, match="not slack"):
        follow("-", format="slack")
    with pytest.raises(InputError, match="No such file"):
        follow(tmp_path / "gone")
    with pytest.raises(InputError, match="compressed"):
        list(follow(save(gzip.compress(EXPORTS["irc"].encode()))))
    with pytest.raises(InputError, match="cannot read"):
        list(follow(tmp_path))
    with pytest.raises(InputError, match="--follow reads IRC logs and JSON Lines"):
        piped(EXPORTS["csv"])


def dated(*dates):
    return "".join(f"[{date} 09:15] <ana> hello\n" for date in dates)


def days(messages):
    return [message.time.date().isoformat() for message in messages]


def test_a_stream_never_guesses_the_order_of_day_and_month(piped):
    assert days(piped(dated("03/13/2025", "04/01/2025"))) == ["2025-03-13", "2025-04-01"]
    assert days(piped(dated("03/04/2025"), date_order="mdy")) == ["2025-03-04"]
    assert days(piped(dated("12/12/2025", "12/13/2025"))) == ["2025-12-12", "2025-12-13"]
    record = '{"speaker": "ana", "text": "hi", "time": "03/04/2025 09:15"}\n'
    for text in (dated("03/04/2025"), dated("03/03/2025", "03/04/2025"), record):
        with pytest.raises(InputError, match="--date-order dmy or mdy"):
            piped(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1251"])
def test_a_file_is_read_as_in_a_batch_run(tmp_path, while_waiting, encoding):
    said = "привет, кто знает, почему принтер не печатает документы уже второй день подряд"
    text = dated("03/11/2025", "03/12/2025", "03/13/2025").replace("hello", said)
    (path := tmp_path / "room.log").write_text(text, encoding)
    while_waiting()
    followed = list(follow(path))
    assert [(m.time, m.text) for m in followed] == [(m.time, m.text) for m in read(path)]
    assert (days(followed)[0], followed[0].text) == ("2025-03-11", said)


def test_a_stream_that_is_not_utf_8_stops_after_its_good_lines(monkeypatch):
    def stream(data, **options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return (message.text for message in follow("-", **options))

    texts = stream(old := "<ana> hi\n<bo> ça va\n".encode("cp1252"))
    assert next(texts) == "hi"
    with pytest.raises(InputError, match="--encoding"):
        next(texts)
    assert list(stream(old, encoding="cp1252")) == ["hi", "ça va"]
    assert list(stream("<cy> é\n".encode() + old)) == ["é", "hi", "\ufffda va"]


@pytest.mark.parametrize(
    "tag",
    [
        "@mira",
        "mira:",
        "<@U77|mira>",
        "<@!770077007>",
        "@**Mira Voss**",
        "@_**Mira Voss|77**",
        "@[Mira Voss]",
        "<at id=0>Mira Voss</at>",
        "@\u2068Mira Voss\u2069",
        "ねえ@mira",
        "@.mira",
    ],
)
def test_a_tag_is_hidden_before_its_owner_has_spoken(piped, tag):
    (message,) = piped(f"<ana> {tag} is the kiln on?\n", pseudonymise=True)
    assert not re.search("mira|voss|77", message.text.lower())
    assert message.text.endswith(" is the kiln on?")


def test_a_file_hides_those_who_speak_later_in_it(save, while_waiting):
    while_waiting()
    path = save("<ana> note: ask mira\n<mira> yes?\n")
    assert [m.text for m in follow(path, pseudonymise=True)] == ["note: ask anon2", "yes?"]


def test_state_that_was_begun_with_real_names_goes_on_with_pseudonyms(piped, fast, tmp_path):
    with fast.live(state=tmp_path / "state", durable=True) as live:
        live.push(Message("Mira", "why is my printer offline?"))
        live.push(Message("Odile", "Mira: is the cable in?"))
    lines = [
        {"speaker": "Bo", "text": "or out of paper?", "channel": "chat", "reply_to": "0"},
        {"speaker": "Mira", "text": "Odile: yes, it is", "channel": "chat"},
    ]
    answers = []
    for line in lines:
        with fast.live(state=tmp_path / "state", durable=True) as live:
            answers += map(live.push, piped(json.dumps(line), pseudonymise=True, register=live))
    assert not re.search("Mira|Odile", repr(answers))
    assert [(m.speaker, m.addressee, m.thread) for m in answers] == [
        ("anon3", "anon1", "0"),
        ("anon1", "anon2", "0"),
    ]
