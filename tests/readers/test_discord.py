import pytest
from readers.exports import discord_content, discord_page, fields, said, snowflake

from unbraid.readers import read

ANA = {"id": "11", "name": "asilva", "nickname": "Ana Silva"}
BO = {"id": "12", "name": "bo", "nickname": None}


def post(id, content="x", **more):
    record = {"id": str(id), "type": "Default", "timestamp": "2024-03-14T10:00:00.1234567+01:00"}
    return {**record, "content": content, "author": ANA, **more}


def export(*messages, **channel):
    channel = {"id": "5", "type": "GuildTextChat", "name": "tea", **channel}
    return {"guild": {"id": "1"}, "channel": channel, "messages": messages}


def test_nickname_or_name(chat):
    assert fields(chat(export(post(1), post(2, author=BO))), "speaker", "speaker_id", "time") == [
        ("Ana Silva", "11", "2024-03-14T10:00:00.123456+01:00"),
        ("bo", "12", "2024-03-14T10:00:00.123456+01:00"),
    ]


@pytest.mark.parametrize("mention", ["<@11>", "<@!11>", "@asilva", "@asilva#0042", "@Ana Silva"])
def test_mentions(chat, mention):
    (message,) = chat(export(post(1, f"{mention}, tea <:cup:77>", mentions=[ANA], author=BO)))
    assert message.text == "@Ana Silva, tea :cup:"


def test_only_a_reply_is_a_reply(chat):
    reference = {"messageId": "1", "channelId": "5"}
    messages = chat(
        export(
            post(1),
            post(2, type="Reply", reference=reference),
            post(3, type="ChannelPinnedMessage", reference=reference),
            post(4, type="21", reference=reference),
            post(5, reference={**reference, "type": "Forward"}),
            post(6, "", reference=reference),
            post(7, reference={**reference, "channelId": "6"}),
            post(8, reference=reference),
        )
    )
    assert fields(messages, "reply_to") == [None, "1", None, None, None, None, None, "1"]
    assert [message.id for message in messages if message.kind == "system"] == ["3", "4"]


def test_empty_content_is_kept(chat):
    (message,) = chat(export(post(1, "", attachments=[{"url": "https://a.example/cup.png"}])))
    assert (message.text, message.meta["attachments"]) == ("", ["https://a.example/cup.png"])


def test_threads_and_parts(save):
    paths = [
        save(export(post(3, type="Reply", reference={"messageId": "1"})), "tea [part 2].json"),
        save(export(post(1)), "tea.json"),
        save(export(post(4), post(5), id="1", type="GuildPublicThread"), "thread.json"),
    ]
    assert fields(read(*paths), "channel", "id", "reply_to", "thread") == [
        ("tea", "1", None, None),
        ("tea", "3", "1", None),
        ("tea~2", "4", None, "4"),
        ("tea~2", "5", None, "4"),
    ]


def test_the_channel_may_follow_the_messages(chat):
    assert fields(chat(dict(reversed(export(post(1)).items()))), "channel") == ["tea"]


def test_old_and_new_csv(chat):
    old = chat(
        "AuthorID;Author;Date;Content;Attachments;Reactions;\n"
        '"11";"ana#0042";"14-Mar-24 03:15 PM";"a;\nb";"https://a.example/1,https://a.example/2";"";\n'
    )
    new = chat(
        "AuthorID,Author,Date,Content,Attachments,Reactions\n"
        '"11","ana","2024-03-14T15:15:00.0000000+00:00","a;\nb","",""\n'
    )
    assert said(old) == said(new) == [("ana", "a;\nb")]
    assert fields(old, "speaker_id", "time") == [("11", "2024-03-14T15:15:00")]
    assert old[0].meta == {"attachments": ["https://a.example/1", "https://a.example/2"]}


def test_the_way_back_and_what_became_of_a_message(chat):
    more = {"timestampEdited": "2024-03-15", "reactions": [{"emoji": {"name": "👍"}, "count": 2}]}
    thread = {"type": "GuildPublicThread", "category": "forum"}
    (message,) = chat(export(post(7, author={**BO, "isBot": True}, **more), **thread))
    assert message.meta == {
        "reactions": {"👍": 2},
        "edited": True,
        "bot": True,
        "topic": "tea",
        "parent_channel": "forum",
        "channel_id": "5",
        "permalink": "https://discord.com/channels/1/5/7",
    }


def test_embeds_commands_and_forwards(chat):
    alert = {"title": "Kettle", "description": "dry", "fields": [{"name": "Room", "value": "2"}]}
    preview = {"title": "Tea shop", "url": "https://a.example"}
    forward = {"content": "old news", "attachments": [{"url": "a.png"}]}
    messages = chat(
        export(
            post(1, "", embeds=[alert]),
            post(2, "see https://a.example", embeds=[preview]),
            post(3, "pong", type="20", interaction={"name": "ping", "user": BO}),
            post(4, "", forwardedMessage=forward, reference={"messageId": "1"}),
        )
    )
    assert fields(messages, "text") == [
        "Kettle\ndry\nRoom: 2",
        "see https://a.example",
        "@bo pong",
        "old news",
    ]
    assert messages[2].meta["mentions"] == {"12": "bo"}
    assert (messages[3].reply_to, messages[3].meta["attachments"]) == (None, ["a.png"])


def test_a_nickname_that_starts_with_another_persons_handle(chat):
    users = [{"id": "1", "name": "ana", "nickname": "Potter"}, {**ANA, "nickname": "ana silva"}]
    (message,) = chat(export(post(1, "@ana silva and @ana", mentions=users)))
    assert message.text == "@ana silva and @Potter"


def test_markup_becomes_readable(chat):
    author = {**ANA, "roles": [{"id": "8", "name": "mods"}]}
    text = "<@&8> <@&9> <#5> <#6> <t:1710410400:R> </brew tea:3>"
    assert fields(chat(export(post(1, text, author=author))), "text") == [
        "@mods @role #tea #channel 2024-03-14 10:00 UTC /brew tea"
    ]


def test_the_people_behind_a_webhook(chat):
    posts = (post(name, author={"id": "9", "name": name, "isBot": True}) for name in ("a", "b"))
    assert fields(chat(export(*posts)), "speaker_id") == ["9", "9~2"]


def test_notices_files_and_reactions_in_csv(chat):
    rows = chat(
        "AuthorID,Author,Date,Content,Attachments,Reactions\n"
        '"1","a","2024-03-14T10:00:00Z","Joined the server.","",""\n'
        '"1","a","2024-03-14T10:01:00Z","Pinned a message.","",""\n'
        '"1","a","2024-03-14T10:02:00Z","two","x, y/a.png,x, y/b.jpeg","👍 (2),cup (1)"\n'
    )
    assert fields(rows, "kind") == ["system", "system", "message"]
    assert rows[2].meta == {
        "attachments": ["x, y/a.png", "x, y/b.jpeg"],
        "reactions": "👍 (2),cup (1)",
    }


def test_the_same_chat_as_json_html_and_api_pages(chat, save):
    ids = [str(snowflake(1710410400 + 60 * n)) for n in range(4)]
    times = [f"2024-03-14T10:0{n}:00+00:00" for n in range(4)]
    texts = [
        "**tea** & `milk`?\n```py\nx < 1\n```",
        "see [it](https://a.example) :cup: 🍵",
        "@ana yes",
        "",
    ]
    people = [("ana", "11"), ("ana", "11"), ("bo", "12"), ("bo", "12")]
    extras = {2: {"type": "Reply", "reference": {"messageId": ids[0]}}}
    extras[3] = {"embeds": [{"title": "Kettle", "fields": [{"name": "Room", "value": "2"}]}]}
    records = [
        post(
            ids[n],
            texts[n],
            timestamp=times[n],
            author={"id": id, "name": name},
            **extras.get(n, {}),
        )
        for n, (name, id) in enumerate(people)
    ]
    html = [
        discord_content(
            "<strong>tea</strong> &amp; <code>milk</code>?\n"
            '<code class="chatlog__markdown-pre--multiline language-py">x &lt; 1</code>'
        ),
        discord_content(
            'see <a href="https://a.example">it</a> <img class=chatlog__emoji alt=cup> '
            "<img class=chatlog__emoji alt=🍵>"
        ),
        f"<span class=chatlog__reply-link onclick=\"scrollToMessage(event,'{ids[0]}')\">tea</span>"
        + discord_content("<span class=chatlog__markdown-mention title=ana>@ana</span> yes"),
        "<div class=chatlog__embed><div class=chatlog__embed-title>Kettle</div>"
        "<div class=chatlog__embed-field-name>Room</div>"
        "<div class=chatlog__embed-field-value>2</div></div>",
    ]
    page = discord_page(
        *zip(ids, [people[0], None, people[2], None], html, strict=True), path="A / tea"
    )
    api = [
        {
            **r,
            "channel_id": "5",
            "author": {"id": r["author"]["id"], "username": r["author"]["name"]},
        }
        for r in reversed(records)
    ]
    pages = save(api[:3], "tea_page_1.json"), save(api[2:], "tea_page_2.json")
    names = "channel", "id", "speaker", "speaker_id", "time", "text", "reply_to"
    expected = fields(chat(export(*records)), *names)
    assert fields(read(*pages), *names) == expected
    assert (
        fields(messages := chat(page, "Work - tea [123456789012345678].html"), *names) == expected
    )
    assert messages[0].meta["permalink"].endswith(f"/channels/1/123456789012345678/{ids[0]}")


def test_notices_commands_files_and_reactions_in_html(chat, warned):
    notice = (
        "<span class=chatlog__system-notification-author data-user-id=1>ana</span>"
        "<span class=chatlog__system-notification-content> joined the server.</span>"
    )
    answer = (
        "<div class=chatlog__reply-author title=ana>ana</div>"
        "<span class=chatlog__author-tag>BOT</span>"
        + discord_content("pong")
        + "<span class=chatlog__edited-timestamp>(edited)</span>"
        "<div class=chatlog__attachment><video><source src=a.mp4></video></div>"
        "<div class=chatlog__reaction><img alt=👍> <span>3</span></div>"
    )
    joined, pong = chat(discord_page((1, None, notice), (2, ("helper", 9), answer)))
    assert fields([joined, pong], "speaker", "kind", "text") == [
        ("ana", "system", "Joined the server."),
        ("helper", "message", "@ana pong"),
    ]
    expected = {"attachments": ["a.mp4"], "reactions": {"👍": 3}, "edited": True, "bot": True}
    assert pong.meta == {**expected, "mentions": {"1": "ana"}}
    assert not warned()


def test_the_apis_forwards_and_channel_mentions(chat):
    ana, bo = {"id": "11", "username": "ana"}, {"id": "12", "username": "bo", "global_name": "Bo"}
    api = {"type": 0, "author": ana, "channel_id": "5"}
    forward = {
        "message_reference": {"type": 1, "message_id": "9", "channel_id": "6"},
        "message_snapshots": [{"message": {"content": "ask <@12>", "mentions": [bo]}}],
    }
    crossposted = post(2, "see <#6>", mention_channels=[{"id": "6", "name": "news"}], **api)
    assert fields(chat([crossposted, post(1, "", **api, **forward)]), "text", "reply_to") == [
        ("ask @Bo", None),
        ("see #news", None),
    ]


def test_an_older_page_names_the_author_above_a_run_of_messages(chat):
    def group(name, user, *texts, above=""):
        author = f'<span class="chatlog__author-name" data-user-id="{user}">{name}</span>'
        messages = "".join(
            f'<div class="chatlog__message" data-message-id="{id}">{discord_content(text)}</div>'
            for id, text in texts
        )
        return f'<div class="chatlog__message-group">{above}<div>{author}{messages}</div></div>'

    reference = (
        """<div class="chatlog__reference-link" onclick="scrollToMessage(event, '2')"></div>"""
    )
    page = (
        '<!DOCTYPE html><html><body><div class="info__channel-name">tea</div><div class="chatlog">'
        + group("Ana", 11, (1, "hi"), (2, 'tea? <img class="emoji" alt="🍵">'))
        + group("Bo", 12, (3, "yes"), (4, "please"), above=reference)
        + "</div></body></html>"
    )
    assert fields(
        chat(page, strict=True), "channel", "speaker", "speaker_id", "text", "reply_to"
    ) == [
        ("tea", "Ana", "11", "hi", None),
        ("tea", "Ana", "11", "tea? 🍵", None),
        ("tea", "Bo", "12", "yes", "2"),
        ("tea", "Bo", "12", "please", None),
    ]
