"""Teams, Google Chat, Zulip and Mattermost."""

import json

import pytest
from readers.exports import fields, json_lines, zipped

from unbraid.readers import read


def teams_post(id, html, **more):
    sender = {"user": {"id": "A", "displayName": "Ana"}, "application": None}
    record = {"id": str(id), "createdDateTime": f"2024-03-14T09:0{id}:00Z", "from": sender}
    body = {"contentType": "html", "content": html}
    return {**record, "body": body, "channelIdentity": {"channelId": "19:a@x"}, **more}


def test_teams_threads_mentions_and_bodies(chat, warned):
    mentions = [{"id": n, "mentioned": {"user": {"id": "B"}}} for n in (0, 1)]
    html = (
        '<p><at id="0">Bo</at>&nbsp;<at id="1">Berg</at> tea? <emoji alt="🍵"></emoji></p>\n'
        "<p>&nbsp;</p><ul><li>milk</li></ul><pre><code>a\n  b</code></pre>"
    )
    root = teams_post(1, html, subject="Break", mentions=mentions, replies=[teams_post(3, "yes")])
    event = {"@odata.type": "#microsoft.graph.membersAddedEventMessageDetail"}
    notice = teams_post(
        4, "<systemEventMessage/>", messageType="systemEventMessage", eventDetail=event
    )
    messages = chat({"value": [notice, teams_post(2, "no", replyToId="1"), root]})
    assert fields(messages, "text", "thread", "kind") == [
        ("Break\n@Bo Berg tea? 🍵\n- milk\n```\na\n  b\n```", "1", "message"),
        ("no", "1", "message"),
        ("yes", "1", "message"),
        ("membersAdded", None, "system"),
    ]
    assert messages[0].meta == {
        "mentions": {"B": "Bo Berg"},
        "channel_id": "19:a@x",
        "permalink": "https://teams.microsoft.com/l/message/19%3Aa%40x/1?parentMessageId=1",
    }
    assert not warned()


def test_teams_quotes_cards_and_files_in_a_chat(chat):
    attachments = [
        {"contentType": "messageReference", "content": '{"messageId": "1"}'},
        {"contentType": "reference", "name": "rota.xlsx"},
        {"content": json.dumps({"body": [{"type": "TextBlock", "text": "Build passed"}]})},
    ]
    more = {"from": {"application": {"id": "C", "displayName": "CI"}}, "lastEditedDateTime": "2024"}
    reply = teams_post(2, "", attachments=attachments, reactions=[{"reactionType": "like"}], **more)
    in_chat = {"channelIdentity": None, "chatId": "19:c", "webUrl": "https://a.example"}
    _, message = chat([{**teams_post(1, "x"), **in_chat}, {**reply, **in_chat}])
    assert fields([message], "speaker", "text", "reply_to", "thread") == [
        ("CI", "Build passed", "1", None)
    ]
    assert message.meta == {
        "attachments": ["rota.xlsx"],
        "reactions": {"like": 1},
        "edited": True,
        "bot": True,
        "channel_id": "19:c",
        "permalink": "https://a.example",
    }


def test_teams_own_export_has_capitals_and_names_its_channels(save, tmp_path, warned):
    record = {"Id": "1", "CreatedDateTime": "2024-03-14T09:00:00Z", "Body": {"Content": "a <b>"}}
    record |= {"From": {"User": {"DisplayName": "Ana"}}, "ChannelIdentity": {"ChannelId": "19:a"}}
    (
        save([record], "messages_t.json"),
        save([{"Id": "19:a", "DisplayName": "Tea"}], "channels_t.json"),
    )
    assert fields(read(tmp_path), "channel", "speaker", "text") == [("Tea", "Ana", "a <b>")]
    assert not warned()


def google_post(
    id, topic, text="x", date="Thursday, March 14, 2024 at 9:05:00\u202fPM UTC", **more
):
    record = {"creator": {"name": "Ana", "email": "a@x"}, "created_date": date, "text": text}
    return {**record, "topic_id": topic, "message_id": f"S/{topic}/{id}", **more}


@pytest.mark.parametrize(
    "date",
    [
        "Thursday, 14 March 2024 at 21:05:00 UTC",
        "Donnerstag, 14. März 2024 um 21:05:00 UTC",
        "jeudi 14 mars 2024 à 21:05:00 UTC",
        "jueves, 14 de marzo de 2024, 9:05:00 p. m. UTC",
        "quinta-feira, 14 de março de 2024 às 21:05:00 UTC",
        "четверг, 14 марта 2024 г. в 21:05:00 UTC",
        "torstai 14. maaliskuuta 2024 klo 21.05.00 UTC",
        "2024. március 14., csütörtök 21:05:00 UTC",
        "14 Mart 2024 Perşembe 21:05:00 UTC",
        "2024年3月14日木曜日 21時05分00秒 UTC",
        "2024年3月14日星期四 UTC 下午9:05:00",
        "2024년 3월 14일 목요일 오후 9시 5분 0초 UTC",
        "lúc 21:05:00 UTC Thứ Năm, 14 tháng 3, 2024",
    ],
)
def test_google_chat_dates_in_the_users_language(chat, date):
    messages = chat({"messages": [google_post(1, "t", date=date)]})
    assert fields(messages, "time") == ["2024-03-14T21:05:00+00:00"]


@pytest.mark.parametrize(
    ("date", "warning"),
    [
        ("14 listopada 2024 21:05:00 UTC", "a month in several languages; assumed month 11"),
        ("14 mars 2024 21:05:00 CST", "cannot read the time"),
        ("March 2024", "cannot read the time"),
    ],
)
def test_a_doubtful_date_is_pointed_out(chat, warned, date, warning):
    chat({"messages": [google_post(1, "t", date=date)]})
    assert warning in warned()


def test_google_chat_threads_and_quotes(save, tmp_path, warned):
    more = {
        "quoted_message_metadata": {"creator": {"name": "Ana"}, "text": "lunch?"},
        "reactions": [{"emoji": {"unicode": "👍"}, "reactor_emails": ["a", "b"]}],
    }
    posts = [
        google_post(1, "a"),
        google_post(2, "b", "lunch?"),
        google_post(3, "a"),
        google_post(4, "c", **more),
    ]
    (
        save({"messages": posts}, "Space S/messages.json"),
        save({"name": "Tea"}, "Space S/group_info.json"),
    )
    messages = list(read(tmp_path))
    assert fields(messages, "thread") == ["S/a/1", None, "S/a/1", None]
    assert fields(messages, "channel", "reply_to")[3] == ("Tea", "S/b/2")
    link = "https://chat.google.com/room/S/c/4"
    assert messages[3].meta == {"reactions": {"👍": 2}, "channel_id": "S", "permalink": link}
    assert not warned()


def zulip_post(id, content, **more):
    return {
        "id": id,
        "timestamp": 1710410400 + id,
        "sender_full_name": "Ana",
        "content": content,
        **more,
    }


def test_zulip_as_an_archive_and_from_the_api(chat, save, tmp_path):
    quote = (
        '<p><span class="user-mention silent" data-user-id="1">Ana</span> <a href="#narrow/stream/7'
        '/topic/x/near/{}">said</a>:</p>\n<blockquote>\n<p>old</p>\n</blockquote>\n<p>{}</p>'
    )
    mention = '<span class="user-mention" data-user-id="1">@Ana</span> yes'
    tea = [zulip_post(1, "<p>tea?<br>\nnow</p>"), zulip_post(3, quote.format(1, mention))]
    save(tea, "z/7-the-kitchen/tea.20time.json")
    save([zulip_post(2, quote.format(1, "jam"))], "z/7-the-kitchen/jam.json")
    messages = list(read(tmp_path / "z", workspace_url="https://a.example"))
    assert fields(messages, "channel", "text", "reply_to", "thread") == [
        ("the-kitchen", "tea?\nnow", None, "1"),
        ("the-kitchen", "jam", None, "2"),
        ("the-kitchen", "@Ana yes", "1", "1"),
    ]
    assert messages[1].meta["refers_to"] == "1"
    assert messages[2].meta == {
        "mentions": {"Ana": "Ana"},
        "topic": "tea time",
        "channel_id": "7",
        "permalink": "https://a.example/#narrow/stream/7/near/3",
    }
    typed = "@_**Ana|1** [said](https://a.example/#narrow/x/near/1):\n```quote\nold\n```\n"
    api = [
        zulip_post(
            id, text, subject=topic, display_recipient="the-kitchen", content_type="text/x-markdown"
        )
        for id, text, topic in (
            (1, "tea?\nnow", "t"),
            (2, typed + "jam", "j"),
            (3, typed + "@**Ana** yes", "✔ t"),
        )
    ]
    names = "channel", "id", "speaker", "time", "text", "reply_to", "thread"
    assert fields(chat({"messages": api}), *names) == fields(messages, *names)


def test_mattermost(chat, warned):
    def post(second, user, message, **more):
        return {
            "user": user,
            "message": message,
            "create_at": 1710406800000 + 1000 * second,
            **more,
        }

    root = post(1, "ana", "tea?", channel="ops", replies=[post(3, "bo", "yes", edit_at=5)])
    joined = post(2, "cy", "cy joined", channel="ops", type="system_join_channel")
    direct = post(0, "bo", "hi", channel_members=["bo", "ana"], reactions=[{"emoji_name": "tea"}])
    messages = chat(
        json_lines(
            {"type": "version", "version": 1},
            {"type": "user", "user": {"username": "ana"}},
            *({"type": "post", "post": each} for each in (root, joined)),
            {"type": "direct_post", "direct_post": direct},
        )
    )
    assert fields(messages, "channel", "text", "kind", "thread", "meta") == [
        ("ops", "tea?", "message", "1710406801000", {}),
        ("ops", "cy joined", "system", None, {}),
        ("ops", "yes", "message", "1710406801000", {"edited": True}),
        ("ana, bo", "hi", "message", None, {"reactions": {"tea": 1}}),
    ]
    assert not warned()


def test_teams_links_name_the_team_and_post_or_say_that_it_is_a_chat(chat):
    in_team = {"channelIdentity": {"channelId": "19:a@x", "teamId": "T"}, "replyToId": "1"}
    in_chat = {"channelIdentity": None, "chatId": "19:c"}
    messages = chat([teams_post(2, "x", **in_team), teams_post(3, "y", **in_chat)])
    assert [m.meta["permalink"].partition("?")[2] for m in messages] == [
        "groupId=T&parentMessageId=1",
        "context=%7B%22contextType%22%3A%22chat%22%7D",
    ]


def test_google_chat_quotes_of_an_earlier_version_and_custom_emoji(chat):
    quote = {"creator": {"name": "Ana"}, "text": "lunch?"}
    custom = [{"emoji": {"custom_emoji": {}}, "reactor_emails": ["a"]}]
    posts = [
        google_post(1, "a", "dinner?", previous_message_versions=[{"text": "lunch?"}]),
        google_post(2, "b", quoted_message_metadata=quote, reactions=custom),
    ]
    _, reply = chat({"messages": posts})
    assert (reply.reply_to, reply.meta["reactions"]) == ("S/a/1", {"custom_emoji": 1})


def test_teams_quotes_in_the_body(chat):
    quote = (
        '<blockquote itemscope itemtype="http://schema.skype.com/{}" itemid="1">'
        '<strong itemprop="mri">Ana</strong><p itemprop="preview">tea?</p></blockquote>'
    )
    posts = [quote.format("Reply") + "<p>yes</p>", "<blockquote>jam</blockquote><p>no</p>"]
    messages = chat([teams_post(n, html) for n, html in enumerate(["tea?", *posts], 1)])
    assert fields(messages, "text", "reply_to")[1:] == [("yes", "1"), ("> jam\nno", None)]


def test_words_on_either_side_of_a_block_or_a_cell_stay_apart(chat):
    html = "one<codeblock>two<br>three</codeblock>four<table><tr><td>five</td><td>six</td></table>"
    assert fields(chat([teams_post(1, html)]), "text") == ["one\ntwo\nthree\nfour\nfive six"]


def test_a_teams_export_is_read_whatever_its_name(save, tmp_path):
    save([teams_post(1, "tea?")], "team chat.json")
    assert fields(read(tmp_path), "text") == ["tea?"]


def test_google_chats_deletion_has_no_author_and_stands_against_an_older_export(save):
    gone = {"message_state": "DELETED", "topic_id": "b", "message_id": "S/b/2"}
    old = save({"messages": [google_post(1, "a"), google_post(2, "b", "secret")]}, "old.json")
    new = save({"messages": [google_post(1, "a"), gone, google_post(3, "c")]}, "new.json")
    for paths in ([new], [old, new], [new, old]):
        messages = list(read(*paths, strict=True))
        assert fields(messages, "id") == ["S/a/1", "S/b/2", "S/c/3"]
        assert (messages[1].text, messages[1].meta["deleted"]) == ("", True)


@pytest.mark.parametrize("packed", [False, True])
def test_zulip_topics_whose_files_open_with_a_dot(save, tmp_path, warned, packed):
    names = {1: "tea", 2: ".E2.9C.94.20tea", 3: ".22jam.22", 4: ".D1.87.D0.B0.D0.B9"}
    post = {"sender_full_name": "Ana", "content": "<p>(deleted)</p>"}
    files = {
        f"7-kitchen/{name}.json": json.dumps([{**post, "id": id, "timestamp": id}])
        for id, name in names.items()
    }
    files["7-kitchen/._tea.json"] = "a Mac's notes on the file"
    for name, content in ({"export.zip": zipped(files)} if packed else files).items():
        save(content, name)
    messages = list(read(tmp_path))
    assert [m.meta["topic"] for m in messages] == ["tea", "tea", '"jam"', "чай"]
    assert fields(messages, "thread", "text") == [("1", ""), ("1", ""), ("3", ""), ("4", "")]
    assert not warned()
