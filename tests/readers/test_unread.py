"""Known exports that have no reader are refused by name."""

import pytest
from readers.exports import EXPORTS, SAID, said, zipped

from unbraid.errors import InputError

PACKAGE = [{"ID": 1, "Timestamp": "2024-03-14 10:30:00", "Contents": "tea?", "Attachments": ""}]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ({"FileInfo": {}, "streamer": {"id": 1}, "comments": [{"message": {}}]}, "Twitch"),
        (PACKAGE, "Discord's data package, which holds one person's"),
        ("ID,Timestamp,Contents,Attachments\n1,2024-03-14 10:30:00,tea?,\n", "Discord's data"),
        ("Mar 04, 2024  9:00:05 AM (Read by you after 1 minute)\nMe\ntea?\n", "imessage"),
        ('{"replayChatItemAction": {"actions": []}}\n', "YouTube"),
        ("<?xml version='1.0'?>\n<smses count=\"1\">\n", "SMS Backup"),
        ("window.YTD.direct_messages.part0 = []", "X's archive"),
        ("From: <Save by Tencent MsgMgr>\nSubject: x\n", "QQ's MHT"),
        ("1\n00:00:01,000 --> 00:00:02,000\nTea?\n", "SubRip"),
        ("WEBVTT\n\n00:01.000 --> 00:02.000\nTea?\n", "WebVTT whose cues do not name"),
        ("[LINE] Chat history in Tea\n\nThe day of tea\n09:00\tAna\thi\n", "a LINE export"),
        ("Tea\nDate Saved : today\n\nAna said hi\n", "a KakaoTalk export"),
    ],
)
def test_the_refusal_names_the_export(chat, content, name):
    with pytest.raises(InputError, match=f"no reader for {name}"):
        chat(content)


def test_one_is_named_among_other_files(chat, warned):
    files = {
        "a/index.json": '{"1": "tea"}',
        "b/messages.csv": "ID,Timestamp,Contents,Attachments\n",
    }
    with pytest.raises(InputError, match="no reader for Discord's data package"):
        chat(zipped(files))
    assert said(chat(zipped({**files, "c.log": EXPORTS["irc"]}))) == SAID
    assert "no reader for Discord's data package" in warned()
