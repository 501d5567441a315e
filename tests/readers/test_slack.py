import json

import pytest
from readers.exports import fields, json_lines, said, zipped

from unbraid.readers import read

USERS = [
    {"id": "U1", "name": "asilva", "profile": {"display_name": "", "real_name": "Ana Silva"}},
    {"id": "U2", "name": "lilei", "profile": {"display_name": "李雷", "real_name": "Lei Li"}},
]


def post(second, text="", **more):
    return {"type": "message", "user": "U1", "text": text, "ts": f"{second}.000100", **more}


@pytest.fixture
def export(save, tmp_path):
    def export(*days, **options):
        save(USERS, "users.json")
        save([{"id": "C1", "name": "tea"}], "channels.json")
        for day, records in enumerate(days, 10):
            save(records, f"tea/2024-03-{day}.json")
        return list(read(tmp_path, **options))

    return export


def test_markup_and_entities(export, warned):
    text = (
        "<@U2> <@U1|old> <@U9|gone> <!here> <#C1> <!subteam^S1|@ops> <https://a.example|docs> "
        "<https://b.example?x&amp;y> <mailto:a@b.example|a@b.example> &lt;b&gt; &amp;lt;"
    )
    (message,) = export([post(1, text)])
    assert message.text == (
        "@李雷 @Ana Silva @gone @here #tea @ops docs (https://a.example) "
        "https://b.example?x&y a@b.example <b> &lt;"
    )
    assert (message.channel, message.speaker, message.speaker_id) == ("tea", "Ana Silva", "U1")
    assert message.meta["mentions"] == {"U2": "李雷", "U1": "Ana Silva", "U9": "gone"}
    assert not warned()


def test_a_thread_spans_days_and_gives_no_parent(export):
    broadcast = post(4, subtype="thread_broadcast", thread_ts="1.000100")
    messages = export([post(2), post(1)], [post(3, thread_ts="1.000100"), broadcast, broadcast])
    assert fields(messages, "id", "thread", "kind") == [
        ("1.000100", "1.000100", "message"),
        ("2.000100", None, "message"),
        ("3.000100", "1.000100", "message"),
        ("4.000100", "1.000100", "message"),
    ]
    assert set(fields(messages, "reply_to", "reply_source")) == {(None, None)}


def test_bots_files_and_notices(export):
    bot = {"type": "message", "subtype": "bot_message", "bot_id": "B1", "username": "ci"}
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": "deployed"}}]
    messages = export(
        [
            {**bot, "ts": "1.0", "attachments": [{"fallback": "build passed"}]},
            {**bot, "ts": "2.0", "text": "", "blocks": blocks},
            post(3, files=[{"name": "cup.png"}]),
            post(4, "<@U1> has joined the channel", subtype="channel_join"),
            {"subtype": "file_comment", "ts": "5.0", "text": "nice", "comment": {"user": "U2"}},
        ]
    )
    assert fields(messages, "speaker", "speaker_id", "text", "kind") == [
        ("ci", "B1", "build passed", "message"),
        ("ci", "B1", "deployed", "message"),
        ("Ana Silva", "U1", "", "message"),
        ("Ana Silva", "U1", "@Ana Silva has joined the channel", "system"),
        ("李雷", "U2", "nice", "message"),
    ]
    assert messages[2].meta["attachments"] == ["cup.png"]


def test_a_damaged_day_costs_only_itself(export, warned):
    messages = export([post(1, "a")], "<<<", [], [post(2, "b")])
    assert fields(messages, "text") == ["a", "b"]
    assert "2024-03-11.json, line 1" in warned()


def test_one_channel_or_day_finds_the_users_above_it(export, tmp_path):
    whole = export([post(1, "hi")])
    assert list(read(tmp_path / "tea")) == list(read(tmp_path / "tea/2024-03-10.json")) == whole


def test_a_zip_with_a_top_folder(chat):
    files = {"x/users.json": USERS, "x/thé/2024-03-10.json": [post(1, "hi")]}
    content = {name: json.dumps(value) for name, value in files.items()}
    messages = chat(zipped({**content, "__MACOSX/x/._users.json": "junk"}))
    assert fields(messages, "channel", "speaker") == [("thé", "Ana Silva")]


def test_no_list_of_users(chat, warned):
    assert said(chat([post(1, "hi")])) == [("U1", "hi")]
    assert "users.json" in warned()


def test_a_dump_with_replies_inside_their_root(chat):
    root = post(1, "tea?", slackdump_thread_replies=[post(2, "yes"), post(4, "good")])
    messages = chat({"channel_id": "C1", "name": "tea", "messages": [root, post(3, "lunch?")]})
    assert fields(messages, "channel", "text", "thread") == [
        ("tea", "tea?", "1.000100"),
        ("tea", "yes", "1.000100"),
        ("tea", "lunch?", None),
        ("tea", "good", "1.000100"),
    ]


def test_all_that_a_bot_shows(export):
    def section(*texts):
        return {"type": "section", "fields": [{"type": "mrkdwn", "text": text} for text in texts]}

    preview = {"from_url": "https://a.example", "title": "A shop"}
    messages = export(
        [
            post(1, "Alert", blocks=[section("*Host* db2", "*Used*\n97%")]),
            post(2, attachments=[{"fallback": "[no preview]", "blocks": [section("full")]}]),
            post(
                3, attachments=[{"title": "Fixed", "fields": [{"title": "Host", "value": "db2"}]}]
            ),
            post(4, "<!subteam^S1> <https://a.example>", attachments=[preview]),
        ]
    )
    assert fields(messages, "text") == [
        "Alert\nHost db2\nUsed 97%",
        "full",
        "Fixed\nHost db2",
        "@group https://a.example",
    ]


def test_a_shared_message(export):
    shared = {"is_share": True, "ts": "1.000100", "text": "it broke", "from_url": "https://a"}
    _, message = export([post(1, "it broke"), post(2, "on it", attachments=[shared])])
    assert (message.text, message.meta["refers_to"]) == ("on it\n> it broke", "1.000100")


def test_edits_and_deletions_on_later_days(export):
    messages = export(
        [post(2, "at nine"), post(3, "secret"), post(4, "te")],
        [
            post(5, subtype="message_changed", message=post(2, "at ten")),
            post(6, subtype="message_deleted", deleted_ts="3.000100"),
            post(7, "tea", subtype="message_changed", original=post(4, "te")),
            post(8, subtype="message_changed", message=post(1, "from before the export")),
        ],
    )
    assert [(m.id[0], m.text, "edited" in m.meta, "deleted" in m.meta) for m in messages] == [
        ("1", "from before the export", True, False),
        ("2", "at ten", True, False),
        ("3", "", False, True),
        ("4", "tea", True, False),
    ]


def test_the_people_behind_a_bridge_and_unknown_notices(export):
    bridge = {"user": None, "subtype": "bot_message", "bot_id": "B1"}
    records = [post(n, username=name, **bridge) for n, name in enumerate(("Cy", "Di", "Cy"), 1)]
    messages = export([*records, post(4, subtype="tabbed_canvas_updated")])
    assert fields(messages, "speaker_id") == ["B1", "B1~2", "B1", "U1"]
    assert fields(messages, "kind")[2:] == ["message", "system"]


def test_an_enterprise_grid(save, tmp_path):
    save(USERS, "org_users.json"), save(USERS[:1], "teams/a/users.json")
    save([post(1, "hi", user="U2")], "teams/a/tea/2024-03-10.json")
    assert said(read(tmp_path)) == [("李雷", "hi")]


def test_permalinks_need_the_workspaces_address(export):
    day = [post(1, reactions=[{"name": "tea", "count": 2}]), post(2, thread_ts="1.000100")]
    assert export(day)[0].meta == {"reactions": {"tea": 2}, "channel_id": "C1"}
    assert [m.meta["permalink"] for m in export(day, workspace_url="a.slack.com/")] == [
        "https://a.slack.com/archives/C1/p1000100",
        "https://a.slack.com/archives/C1/p2000100?thread_ts=1.000100&cid=C1",
    ]


def test_a_log_of_events_from_several_channels(chat):
    events = json_lines(post(1, "a &amp; b", channel="C1"), post(2, "c", channel="C2"))
    assert fields(chat(events), "channel", "text") == [("C1", "a & b"), ("C2", "c")]


def test_an_exports_log_of_edits(export):
    def change(second, subtype, text, original, **more):
        ts = f"{original}.000100"
        return post(second, text, subtype=subtype, original_ts=ts, previous={"text": "te"}, **more)

    deletion = change(4, "message_deleted", "", 2, deleted_ts="4.000100")
    day = [post(1, "tea"), post(2, "te"), change(3, "message_changed", "tea", 1), deletion]
    assert [(m.text, "edited" in m.meta, "deleted" in m.meta) for m in export(day)] == [
        ("tea", True, False),
        ("", False, True),
    ]


def test_a_deleted_message_stays_in_its_channel_in_a_log_of_events(chat):
    deletion = post(3, subtype="message_deleted", deleted_ts="2.000100", channel="C1")
    log = json_lines(post(1, "a", channel="C1"), post(2, "b", channel="C1"), deletion)
    assert fields(chat(log), "channel", "text") == [("C1", "a"), ("C1", "")]


def rich(*texts):
    section = {
        "type": "rich_text_section",
        "elements": [{"type": "text", "text": t} for t in texts],
    }
    return {"type": "rich_text", "elements": [section]}


def test_a_pasted_table_wherever_it_stands(export):
    first = [{"type": "raw_text", "text": "Tea <!loose>"}, {"type": "raw_text", "text": "Tins"}]
    table = {"type": "table", "rows": [first, [rich("Assam"), {"type": "raw_number", "value": 3}]]}
    attachment = {"fallback": "[no preview available]", "blocks": [table]}
    shared = {
        "is_share": True,
        "text": "stock",
        "message_blocks": [{"message": {"blocks": [table]}}],
    }
    messages = export(
        [
            post(1, "stock", blocks=[rich("stock"), table]),
            post(2, attachments=[attachment]),
            post(3, attachments=[shared]),
            post(4, "hm", attachments=[{"fallback": "[no preview available]"}]),
        ]
    )
    cells = "Tea <!loose> | Tins\nAssam | 3"
    assert fields(messages, "text") == [
        f"stock\n{cells}",
        cells,
        "> stock\n> Tea <!loose> | Tins\n> Assam | 3",
        "hm",
    ]


def test_words_that_are_not_in_a_messages_text(export):
    snippet = {"mode": "snippet", "preview": "a <b>\nc", "initial_comment": {"comment": "why?"}}
    messages = export(
        [
            post(1, "*tea* &amp; jam", blocks=[rich("tea", " & jam")]),
            post(2, "News", blocks=[rich("The kettle\nis mended")]),
            post(3, "<@U1|ana> uploaded a file: <https://a|b>", subtype="file_share", file=snippet),
        ]
    )
    assert fields(messages, "text") == [
        "*tea* & jam",
        "News\nThe kettle\nis mended",
        "a <b>\nc\nwhy?",
    ]
