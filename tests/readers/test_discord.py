import pytest
from readers.exports import fields, said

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
    assert (message.text, message.meta) == ("", {"attachments": ["https://a.example/cup.png"]})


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
