import pytest
from readers.exports import fields, said

from unbraid.errors import InputError
from unbraid.readers import read

CLIENTS = {
    "ubuntu": """\
=== bo [n=bo@host.example]  has joined #tea
[10:00] <ana> hello bo
[10:01]  * bo waves
=== bo is now known as bob
""",
    "irssi": """\
--- Log opened Thu Mar 14 09:59:00 2024
09:59 -!- bo [~bo@host.example] has joined #tea
10:00 <@ana> hello bo
10:01  * bo waves
10:02 -!- bo is now known as bob
--- Log closed Thu Mar 14 11:00:00 2024
""",
    "weechat": """\
2024-03-14 09:59:00\t-->\tbo (~bo@host.example) has joined #tea
2024-03-14 10:00:00\t@ana\thello bo
2024-03-14 10:01:00\t *\tbo waves
2024-03-14 10:02:00\t--\tbo is now known as bob
""",
    "znc": """\
[09:59:00] *** Joins: bo (~bo@host.example)
[10:00:00] <ana> hello bo
[10:01:00] * bo waves
[10:02:00] *** bo is now known as bob
""",
    "supybot": """\
2024-03-14T09:59:00  *** bo <bo!~bo@host.example> has joined #tea
2024-03-14T10:00:00  <ana> hello bo
2024-03-14T10:01:00  * bo waves
2024-03-14T10:02:00  *** bo is now known as bob
""",
    "textual": """\
[2024-03-14T09:59:00+0100] bo (~bo@host.example) joined the channel
[2024-03-14T10:00:00+0100] <+ana> hello bo
[2024-03-14T10:01:00+0100] • bo: waves
[2024-03-14T10:02:00+0100] bo is now known as bob
""",
    "hexchat": """\
**** BEGIN LOGGING AT Thu Mar 14 09:58:00 2024

Mar 14 09:59:00 *\tbo (~bo@host.example) has joined
Mar 14 10:00:00 <ana>\thello bo
Mar 14 10:01:00 *\tbo waves
Mar 14 10:02:00 *\tbo is now known as bob
""",
    "channel and date": """\
tea 2024-03-14 === bo [n=bo@host.example]  has joined #tea
tea 2024-03-14 [10:00] <ana>\t hello bo
tea 2024-03-14 [10:01] *bo \twaves
tea 2024-03-14 === bo is now known as bob
""",
    "no times": "*** bo has joined #tea\n<ana> hello bo\n* bo waves\n*** bo is now known as bob\n",
}


@pytest.mark.parametrize("client", CLIENTS)
def test_every_client_gives_the_same_chat(chat, warned, client):
    messages = chat(CLIENTS[client])
    assert fields(messages, "id", "speaker", "kind", "meta") == [
        ("0", "bo", "system", {}),
        ("1", "ana", "message", {}),
        ("2", "bo", "message", {"action": True}),
        ("3", "bo", "system", {"new_nick": "bob"}),
    ]
    assert fields(messages, "text")[1:] == ["hello bo", "waves", "bo is now known as bob"]
    assert not warned()


@pytest.mark.parametrize(
    ("client", "time"),
    [
        ("ubuntu", "10:00:00"),
        ("irssi", "2024-03-14T10:00:00"),
        ("hexchat", "2024-03-14T10:00:00"),
        ("textual", "2024-03-14T10:00:00+01:00"),
        ("channel and date", "2024-03-14T10:00:00"),
        ("no times", None),
    ],
)
def test_times(chat, client, time):
    assert fields(chat(CLIENTS[client]), "time")[1] == time


def test_times_with_no_date_stay_as_written(chat):
    log = "[12:59] <a> x\n[01:00] <a> y\n[1:05 PM] <a> z\n"
    assert fields(chat(log, "2004-11-15_03.raw.txt"), "time") == [
        "12:59:00",
        "01:00:00",
        "13:05:00",
    ]


def test_a_dated_log_runs_past_midnight(chat):
    log = "[23:59] <a> x\n[23:58] <a> late\n[00:01] <a> y\n"
    assert fields(chat(log, "2024-03-14.log"), "time")[1:] == [
        "2024-03-14T23:58:00",
        "2024-03-15T00:01:00",
    ]


def test_a_twelve_hour_clock_is_unwound(chat, warned):
    log = "".join(f"[{time}] <a> x\n" for time in ("12:10", "01:00", "11:59", "12:01", "01:30"))
    times = [time[11:16] for time in fields(chat(log, "2024/03/14/#tea.txt"), "time")]
    assert times == ["00:10", "01:00", "11:59", "12:01", "13:30"]
    assert "12-hour clock" in warned()


def test_day_changed(chat):
    log = "--- Log opened Thu Mar 14 09:00:00 2024\n09:00 <a> x\n--- Day changed Sat Mar 16 2024\n"
    assert fields(chat(log + "10:00 <a> y\n"), "time")[1] == "2024-03-16T10:00:00"


@pytest.mark.parametrize(
    "layout",
    [
        "{c}/2024-03-{d}.log",
        "{c}_202403{d}.log",
        "{c}.2024-03-{d}.log",
        "2024/03/{d}/{c}.txt",
        "{c}/2024/03/{d}.log",
        "{c}/2024/{c}.2024-03-{d}.log",
        "2024-03-{d}-{c}.log",
    ],
)
def test_days_of_a_channel_are_joined(save, tmp_path, layout):
    paths = [
        save(f"[10:00] <a> {channel} {day}\n", layout.format(c=channel, d=day))
        for day in (10, 11)
        for channel in ("#jam", "#tea2")
    ]
    expected = [
        (channel, str(day - 10), f"2024-03-{day}T10:00:00")
        for channel in ("#jam", "#tea2")
        for day in (10, 11)
    ]
    assert fields(read(tmp_path), "channel", "id", "time") == expected
    assert sorted(fields(read(*reversed(paths)), "channel", "id", "time")) == expected


def test_colour_codes_and_ranks_are_dropped(chat):
    log = (
        "10:00 <\x0304%ana\x0f> \x02bold\x02 \x0312,01blue\x03 \x1b[31mred\x1b[0m\n10:01 < bo> hi\n"
    )
    assert said(chat(log)) == [("ana", "bold blue red"), ("bo", "hi")]


def test_a_line_break_inside_a_message_stays_in_it(chat):
    log = "[10:00] <ana> a\fb\u2028c\x85d\re\x0bf\n[10:01] <bo> ok\n"
    assert said(chat(log, strict=True)) == [("ana", "a\fb\u2028c\x85d\ne\x0bf"), ("bo", "ok")]


def test_further_lines_of_a_weechat_message(chat):
    lines = ["@ana\tto buy:", " \ttea", "\t  milk", "--\tMode #tea [+o ana]", "\tChannel synced"]
    log = "".join(f"2024-03-14 10:00:00\t{line}\n" for line in lines)
    log += "2024-03-14 10:00:05\tbo\tok\n2024-03-14 10:00:09\t\tEnd of backlog\n"
    messages = chat(log)
    assert said(messages)[0] == ("ana", "to buy:\ntea\n  milk")
    assert fields(messages, "kind") == ["message", "system", "system", "message", "system"]


def test_bytes_that_do_not_fit_stay_visible_and_are_counted(chat, warned):
    log = "[10:00] <a> žąsis\n".encode() + "[10:01] <b> café olé\n".encode("cp1252")
    assert fields(chat(log, encoding="utf-8"), "text") == ["žąsis", "caf\ufffd ol\ufffd"]
    assert "not utf-8 are shown as \ufffd (2); see --encoding" in warned()


def test_an_action_that_sounds_like_an_event(chat):
    log = "[10:00] <a> x\n[10:01]  * bo has joined the dark side\n=== bo kicks the kettle\n"
    assert fields(chat(log), "kind") == ["message", "message", "system"]


def test_modes_topics_and_notices(chat):
    log = """\
=== mode/#tea [+o ana]  by ChanServ
=== ..[topic/#tea:ana] : Milk first
[10:00] -bot:#tea- build passed
[10:01] -ChanServ- Welcome
[10:02] <ana>
"""
    assert fields(chat(log), "speaker", "kind") == [
        ("", "system"),
        ("", "system"),
        ("bot", "message"),
        ("", "system"),
        ("ana", "message"),
    ]


def test_gitter_messages_run_over_lines(chat, warned):
    more = '[12:00:01] Starting build\n\n<div> broken\n{"user": "x", "text": "y"}\n=== done'
    log = f"[2024-03-14 10:00:00] <ana> my log:\n{more}\n[2024-03-14 10:01:00] <bo> odd\n"
    assert said(chat(log)) == [("ana", f"my log:\n{more}"), ("bo", "odd")]
    assert not warned()


def test_nick_and_colon(chat):
    assert said(chat("(10:00:00) ana: hi\n(10:00:05) bo: a: b\n")) == [
        ("ana", "hi"),
        ("bo", "a: b"),
    ]


def test_a_log_copied_from_a_web_page(chat):
    log = "[2024-03-14 10:00:00] <ana> hi\n[2024-03-14\xa010:01:00]\xa0<bo>\xa0yo\n"
    assert said(chat(log)) == [("ana", "hi"), ("bo", "yo")]


def test_a_stray_line_is_reported(chat, warned):
    log = "[10:00] <ana> hi\ngarbage\n[10:01] <bo> yo\n"
    assert len(chat(log)) == 2
    assert "chat.dat, line 2: not a line of an IRC log" in warned()
    with pytest.raises(InputError, match="line 2"):
        chat(log, strict=True)


def test_a_server_log_is_not_chat(chat):
    with pytest.raises(InputError, match="not recognised"):
        chat("10:00:00 INFO: started\n10:00:01 ERROR: stopped\n")


def test_lines_with_and_without_a_date(chat):
    log = "[2026-03-09 23:02:11] <a> one\n[23:30:00] <b> two\n[00:04:00] <c> three\n"
    assert fields(chat(log), "speaker", "time")[1:] == [
        ("b", "2026-03-09T23:30:00"),
        ("c", "2026-03-10T00:04:00"),
    ]


def test_the_lounge(chat):
    lines = [
        "<@ana> steps:",
        "| boil",
        "| wait: long",
        "*** ana changed nick to an",
        "*** bo changed host to 'bo@a.example'",
    ]
    log = "".join(f"[2026-03-01T10:00:00.000Z] {line}\n" for line in lines)
    assert fields(chat(log), "speaker", "kind", "meta")[1:] == [
        ("ana", "system", {"new_nick": "an"}),
        ("bo", "system", {}),
    ]
    assert chat(log)[0].text == "steps:\nboil\nwait: long"
    assert fields(chat(log, pseudonymise=True), "text")[1:] == [
        "anon1 changed nick to anon2",
        "anon3 changed host to ",
    ]


def test_a_double_extension(save, tmp_path):
    for day in (14, 15):
        save("[10:00] <a> x\n", f"#tea_202403{day}.log.txt")
    assert fields(read(tmp_path), "channel", "time") == [
        ("#tea", f"2024-03-{day}T10:00:00") for day in (14, 15)
    ]


HEXCHAT = "**** BEGIN LOGGING AT Wed Dec 31 23:00:00 2025\n\n"


def test_hexchats_own_remarks(chat):
    lines = [
        "*\tChannel #tea url: https://a.example",
        "*\tDisconnected (Timeout)",
        "*\tYou have left channel #tea (Leaving)",
        "*\tYou are now known as quillon",
        "-ana/#tea-\ttea tonight",
        "<ana>\tYou should ask in the other channel",
    ]
    log = HEXCHAT + "".join(f"Dec 31 23:30:00 {line}\n" for line in lines)
    assert fields(chat(log), "speaker", "kind") == [("", "system")] * 4 + [("ana", "message")] * 2
    hidden = fields(chat(log, pseudonymise=True), "text")
    assert (hidden[3], hidden[5]) == ("You are now known as anon1", lines[5][6:])


@pytest.mark.parametrize(
    "day", ["Mar 01", "Mär 01", "mars 01", "мар 01", " 3月 01", "01 Mar", "1 mrt.", "Μαρ 01"]
)
def test_hexchat_in_any_language_and_the_next_year(chat, warned, day):
    log = f"{HEXCHAT}Dec 31 23:59:00 <a>\tx\n{day} 10:00:00 <b>\ty\n"
    assert fields(chat(log), "time") == ["2025-12-31T23:59:00", "2026-03-01T10:00:00"]
    assert not warned()


def test_epoch_seconds(chat):
    log = "1710406865 <ana> hi\n1710406980 -!- bo(~b@host) has joined #tea\n"
    assert fields(chat(log, "#tea/out"), "channel", "speaker", "time") == [
        ("#tea", "ana", "2024-03-14T09:01:05+00:00"),
        ("#tea", "bo", "2024-03-14T09:03:00+00:00"),
    ]
