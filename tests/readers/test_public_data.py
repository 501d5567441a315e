"""Real exports. `UNBRAID_DATA` names the folder of public data."""

import os
from pathlib import Path

import pytest

from unbraid.errors import InputError
from unbraid.readers import read

DATA = Path(os.environ.get("UNBRAID_DATA", ""))

pytestmark = pytest.mark.skipif("UNBRAID_DATA" not in os.environ, reason="UNBRAID_DATA is not set")


@pytest.mark.parametrize(
    ("name", "count", "replies", "first_speaker", "first_time"),
    [
        ("irc/textual/2021-04-22.txt", 8, 0, "MasterDuke", "2021-04-22T07:36:50+02:00"),
        ("discord/chatpack/discord_export.json", 7, 1, "Alice", "2024-01-15T10:30:00+00:00"),
        ("discord/komodo-csv/1.csv", 100, 0, "NNoperator", "2019-12-05T15:15:00"),
        ("telegram/telegram-chat-parser/saved.json", 21, 1, "Ben", "2020-08-01T22:01:49"),
        ("whatsapp/whatstk/lorem.txt", 500, 0, "Mary", "2020-01-15T02:22:56"),
        ("whatsapp/chat-miner/test_mmddyyyy_12hrs.txt", 9, 0, "John Doe", "2019-01-01T11:25:00"),
        ("slack/houstondatavis", 150, 0, "Micah Stubbs", "2015-06-09T14:33:18.000002+00:00"),
        ("discord/pyscript-html", 190, 44, "ntoll", "2023-04-03T14:56:54.911000+00:00"),
        (
            "telegram/langchain-html/messages.html",
            4,
            0,
            "Jimmeny Marvelton",
            "2023-08-23T13:11:23-08:00",
        ),
        (
            "messenger/langchain/facebook_chat.json",
            11,
            0,
            "User 1",
            "2023-02-04T22:17:02.673000+00:00",
        ),
        ("zulip/ncar/zulip_json", 102, 0, "Welcome Bot", "2020-03-18T17:25:01+00:00"),
        ("convokit/reddit-cornell", 1519, 1469, "moon_river", "2012-01-03T06:16:17+00:00"),
    ],
)
def test_exports(name, count, replies, first_speaker, first_time):
    messages = list(read(DATA / "exports" / name, strict=True))
    assert len(messages) == count
    assert sum(message.reply_to is not None for message in messages) == replies
    assert (messages[0].speaker, messages[0].time.isoformat()) == (first_speaker, first_time)


def test_a_log_in_two_encodings_needs_the_flag():
    path = DATA / "exports/irc/irclog2html/sample.log"
    with pytest.raises(InputError, match="--encoding"):
        list(read(path))
    messages = list(read(path, encoding="utf-8", strict=True))
    assert (len(messages), messages[0].time.isoformat()) == (10, "2005-01-08T23:33:54")


def test_a_slack_zip_matches_its_folder():
    folder = DATA / "exports/slack/slackdump"
    assert list(read(folder / "source_export.zip")) == list(read(folder / "source_export_dir"))


@pytest.mark.parametrize("logs", ["dev/*.raw.txt", "channel-two/*.raw.txt", "new-*/*.ascii.txt"])
def test_each_benchmark_line_is_one_message(logs):
    paths = sorted((DATA / "irc").glob(logs))
    assert paths
    for path in paths:
        ids = [int(message.id) for message in read(path, strict=True)]
        assert ids == list(range(path.read_bytes().count(b"\n")))


def test_telegram_html_matches_its_json():
    folder = DATA / "exports/telegram/langchain-html"
    html, json = (
        [
            (m.id, m.speaker, m.time, m.text)
            for m in read(folder / name, timezone="America/Los_Angeles")
        ]
        for name in ("messages.html", "result.json")
    )
    assert html == json


def test_a_telegram_page_with_replies_and_notices():
    messages = list(read(DATA / "exports/telegram/qa-load-html/messages.html", strict=True))
    spoken = [message for message in messages if message.kind == "message"]
    assert (len(spoken), sum(message.reply_to is not None for message in spoken)) == (44, 17)
    assert all(message.speaker and message.time and message.text for message in spoken)
