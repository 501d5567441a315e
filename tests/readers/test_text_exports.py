"""LINE, KakaoTalk, QQ and WebVTT."""

import unicodedata

import pytest
from readers.exports import fields, said

from unbraid.errors import InputError
from unbraid.readers import read

LINE = "[LINE] 茶道部のトーク履歴\n保存日時：2024/03/15 10:00\n\n2024/03/14(木)\n"


def test_line_from_an_iphone(chat, warned):
    text = (
        '午前9:00\t春 子\t"お茶は\n\n""まだ""？"\n午後0:05\t\t冬がグループに参加しました。\n'
        "午後1:00\t冬\t[スタンプ]\n午後1:01\t冬\t[WIP]\n午後1:02\t冬\t☎ 通話時間 0:10\n"
        '\n2024/03/15(金)\n24:10\t冬\t"はい"\n'
    )
    messages = chat(LINE + text)
    assert fields(messages, "time", "kind", "speaker", "text") == [
        ("2024-03-14T09:00:00", "message", "春 子", 'お茶は\n\n"まだ"？'),
        ("2024-03-14T12:05:00", "system", "", "冬がグループに参加しました。"),
        ("2024-03-14T13:00:00", "message", "冬", ""),
        ("2024-03-14T13:01:00", "message", "冬", "[WIP]"),
        ("2024-03-14T13:02:00", "system", "冬", "☎ 通話時間 0:10"),
        ("2024-03-15T00:10:00", "message", "冬", '"はい"'),
    ]
    assert (messages[2].channel, messages[2].meta) == ("茶道部", {"attachments": ["スタンプ"]})
    assert not warned()


def test_line_tells_pasted_chat_from_a_quotation_mark_that_never_closes(chat, warned):
    pasted = "see\n\n2020/01/01(水)\n08:00\tCy\tgo"
    text = f'09:00\tAna\t"open\n09:01\tBo\t"{pasted}"\n09:02\tAna\tthen\n2024/04/01(月)\n'
    messages = chat(LINE + text + "09:03\tBo\tok\n")
    assert fields(messages, "text") == ['"open', pasted, "then\n2024/04/01(月)", "ok"]
    assert messages[-1].time.isoformat() == "2024-03-14T09:03:00" and "pasted chat" in warned()


@pytest.mark.parametrize(
    ("day", "clock"),
    [
        ("Mon, 3/4/2024", "1:05 PM"),
        ("Mon, 04/03/2024", "1:05\u202fpm"),
        ("2024/03/04（一）", "下午01:05"),
        ("2024년 3월 4일 월요일", "오후 1:05"),
        ("2024. 3. 4.(월)", "13:05"),
        ("จ. 04/03/2567 BE", "13.05"),
    ],
)
def test_line_in_other_languages(chat, day, clock):
    (message,) = chat(f'Chat history in "Tea"\nSaved on: x\n\n{day}\n{clock}\tAna\thi\n')
    assert (message.channel, message.time.isoformat()) == ("Tea", "2024-03-04T13:05:00")


def test_line_from_the_desktop_learns_where_names_end(chat, warned):
    spoken = [
        *(("Ana Silva", "is it on?"), ("Bo", "I think so"), ("Ana Silva", "plan:\n10:00 tea")),
        *(("Bo", "I do"), ("Cy", "yes")),
        *((f"林 {name}", text) for name in "春冬" for text in ("はい", "お茶", "どうぞ")),
    ]
    lines = "".join(f"09:00 {name} {text}\n" for name, text in spoken)
    ending = "2024.03.15 Friday\n09:01 Ana Silva Stickers\n09:02 Ana Silva unsent a message.\n"
    *messages, sticker, notice = chat(f"2024.03.14 Thursday\n{lines}{ending}", "[LINE]Tea.txt")
    assert said(messages) == spoken and "only a space follows a name" in warned()
    assert (sticker.channel, sticker.time.day, sticker.text) == ("Tea", 15, "")
    assert (notice.kind, notice.speaker) == ("system", "")


KAKAO_TITLE = "차 모임 님과 카카오톡 대화\n저장한 날짜 : 2024-03-16\n"
JOINED = "겨울님이 들어왔습니다."
# A day's line, a message's first line, and a notice.
KAKAO = {
    "android": ("\n2024년 3월 {}일 오전 9:00", "2024년 3월 {}일 오후 1:05, {} : {}", "{}, "),
    "ios": ("\n2024년 3월 {}일 목요일", "2024. 3. {}. 오후 1:05, {} : {}", "{}: "),
    "old english": ("\n9:00am, March {}, 2024", "1:05pm, March {}, 2024, {} : {}", "{}, "),
    "english": ("\nThursday, March {}, 2024", "Mar {}, 2024 at 1:05 PM, {} : {}", "{}: "),
    "windows": ("----- 2024년 3월 {}일 목요일 -----", "[{1}] [오후 1:05] {2}", ""),
}


@pytest.mark.parametrize("app", KAKAO)
def test_kakaotalk(chat, warned, app):
    day, line, notice = KAKAO[app]
    pasted = KAKAO["ios" if app == "windows" else "windows"][1].format(1, "여름", "네")
    lines = [
        day.format(14),
        line.format(14, "봄, 1기", f"차 : 언제?\n\n{pasted}"),
        notice.format(line.format(14, "@", "").partition(", @")[0]) + JOINED,
        day.format(15),
        line.format(15, "겨울", "사진 2장"),
        line.format(15, "겨울", "삭제된 메시지입니다."),
    ]
    messages = chat(KAKAO_TITLE + "\n".join(lines))
    assert fields(messages, "kind", "speaker", "text", "meta") == [
        ("message", "봄, 1기", f"차 : 언제?\n\n{pasted}", {}),
        ("system", "", JOINED, {}),
        ("message", "겨울", "", {"attachments": ["사진 2장"]}),
        ("message", "겨울", "", {"deleted": True}),
    ]
    assert fields(messages[::3], "channel", "time") == [
        ("차 모임", f"2024-03-{day}T13:05:00") for day in (14, 15)
    ]
    assert not warned()


def test_kakaotalk_in_numbered_parts_or_with_no_title(chat, save, tmp_path):
    for part in (2, 10):
        name = f"Talk_2024.3.16-{part}.txt"
        line = KAKAO["ios"][1].format(part, "봄", part)
        save(f"{name}\n저장한 날짜 : 2024. 3. 16.\n\n{line}\n", f"parts/{name}")
    assert fields(read(tmp_path / "parts"), "channel", "text") == [
        ("Talk_2024.3.16", "2"),
        ("Talk_2024.3.16", "10"),
    ]
    assert said(chat(line)) == [("봄", "10")]
    assert fields(chat("[봄] [오후 1:05] 네\n"), "time", "text") == [("13:05:00", "네")]


TITLED = {
    "line": LINE + "09:00\t봄 비\t차?\n",
    "line desktop": "2024.03.14 Thursday\n09:00 봄 비 차?\n09:01 봄 비 네\n",
    "kakaotalk": KAKAO_TITLE + "2024년 3월 14일 목요일\n2024. 3. 14. 오후 1:05, 봄 비 : 차?\n",
}


@pytest.mark.parametrize("name", TITLED)
def test_copying_changes_nothing(chat, name):
    copied = unicodedata.normalize("NFD", TITLED[name]).replace(" ", "\xa0")
    assert chat(copied) == chat(TITLED[name]) and said(chat(copied))[0] == ("봄 비", "차?")


@pytest.mark.parametrize("name", ["line", "kakaotalk"])
def test_exports_that_were_joined_stay_apart(chat, name):
    joined = TITLED[name] + TITLED[name].replace("茶道部", "B").replace("차 모임", "B")
    first, second = chat(joined)
    assert (first.text, second.text, second.channel) == ("차?", "차?", "B") and first.channel != "B"


def test_a_broken_byte_is_shown_and_counted(chat, warned):
    content = TITLED["kakaotalk"].encode().replace(b"?", b"\xff")
    assert said(chat(content)) == [("봄 비", "차\ufffd")] and "--encoding" in warned()


@pytest.mark.parametrize("name", TITLED)
def test_chat_pasted_into_another_format_does_not_decide_the_format(chat, name):
    pasted = "\n".join(TITLED[name].splitlines()[-2:])
    assert said(chat(f'user,text\nana,"\n{pasted}"\n'))[0][0] == "ana"


def qq_chat(name, *messages):
    rule = "=" * 64
    entries = "".join(f"2024-03-14 9:00:0{n} {entry}\n\n" for n, entry in enumerate(messages))
    return f"{rule}\n消息分组:我的\n{rule}\n消息对象:{name}\n{rule}\n\n{entries}"


LOG = f"{'=' * 30}\n2020-01-01 10:00:00 crash(12345)\n\n2020-01-01 10:00:01 done"
QQ = "消息记录（此消息记录为文本格式，不支持重新导入）\n\n" + qq_chat(
    "茶",
    "春(1班)(20001)\n[图片]有茶吗[表情]",
    f"冬<dong@example.org>\n{LOG}",
    "(20001)\n",
    "系统消息(10000)\n夏加入本群",
    "白鹤(80000000)\n甲",
    "黑鹤(80000000)\n乙",
)


def test_qq(chat, warned):
    messages = chat(QQ + qq_chat("冬", "冬\n在吗", "春\n在"))
    assert fields(messages, "channel", "speaker", "speaker_id", "text") == [
        ("茶", "春(1班)", "20001", "有茶吗"),
        ("茶", "冬", "dong@example.org", LOG),
        ("茶", "春(1班)", "20001", ""),
        ("茶", "", "", "夏加入本群"),
        ("茶", "白鹤", "80000000", "甲"),
        ("茶", "黑鹤", "80000000~2", "乙"),
        ("冬", "冬", "冬", "在吗"),
        ("冬", "春", "春", "在"),
    ]
    assert messages[0].meta == {"attachments": ["图片", "表情"]} and messages[3].kind == "system"
    assert messages[1].time.isoformat() == "2024-03-14T09:00:01" and not warned()


def test_qq_exports_that_overlap_are_merged(save):
    longer = save(QQ + qq_chat("冬", "冬\n在吗"), "b.txt")
    assert list(read(save(QQ, "a.txt"), longer)) == list(read(longer))


def transcript(*cues):
    """`cues` are (start in seconds, id, text)."""
    timed = "\n{1}\n00:{0:02}.000 --> 00:{0:02}.900 align:start\n{2}\n"
    return "WEBVTT\nKind: captions\n\nNOTE by: hand\n" + "".join(timed.format(*c) for c in cues)


def test_a_teams_transcript_joins_each_turn(chat, warned):
    messages = chat(
        transcript(
            (1, "a/1-0", "<v Silva, Ana>Tea &amp; <i>milk</i>\nfor</v>"),
            (2, "a/1-1", "<v Silva, Ana>NOTE: two?</v> <v.loud Bo>Yes.</v>"),
            (50, "a/3-0", "<v Bo>Ready.</v>"),
            (51, "a/4-0", "Agenda: none"),
        )
    )
    assert fields(messages, "time", "speaker", "text") == [
        ("00:00:01", "Silva, Ana", "Tea & milk for NOTE: two?"),
        ("00:00:02", "Bo", "Yes."),
        ("00:00:50", "Bo", "Ready."),
        ("00:00:51", "", "Agenda: none"),
    ]
    assert not warned()


def test_zoom_and_webex_transcripts(chat):
    zoom = transcript((1, 1, "Ana S.: Plan: R&D\nthen: a <b"), (2, 2, "At 9:30"), (3, 3, "Bo: ok"))
    assert said(chat(zoom)) == [("Ana S.", "Plan: R&D then: a <b"), ("", "At 9:30"), ("Bo", "ok")]
    assert said(chat(transcript((1, '1 "Ana" (12)', "Plan: tea")))) == [("Ana", "Plan: tea")]


def test_a_damaged_cue_is_reported(chat):
    text = transcript((1, 1, "Ana: tea"), (2, 2, "Bo: ok")).replace("00:02.000", "0?")
    with pytest.raises(InputError, match="line 10: it is in no cue"):
        chat(text, strict=True)
