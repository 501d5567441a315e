import json

import pytest
from readers.exports import fields


def post(id, **more):
    record = {"id": id, "type": "message", "date": "2024-03-14T10:00:00"}
    return {**record, "from": "Ana Silva", "from_id": "user1", **more}


def export(*messages, name="Tea", id=5):
    return {"name": name, "type": "private_supergroup", "id": id, "messages": messages}


def test_text_is_a_string_a_list_or_absent(chat):
    pieces = ["hi ", {"type": "mention_name", "text": "Annie", "user_id": 1}, {"text": "!"}]
    messages = chat(export(post(1, text="a"), post(2, text=pieces), post(3, photo="cup.jpg")))
    assert fields(messages, "text") == ["a", "hi @Ana Silva!", ""]
    assert messages[2].meta == {"attachments": ["cup.jpg"]}


def test_services_and_deleted_users(chat):
    service = {"id": 1, "type": "service", "actor": "Bo", "actor_id": "user2", "text": ""}
    messages = chat(
        export(
            {**service, "action": "invite_members", "members": ["Cy", None]},
            post(2, **{"from": None, "from_id": "user7", "text": "x"}),
        )
    )
    assert fields(messages, "speaker", "speaker_id", "kind", "text") == [
        ("Bo", "user2", "system", "Bo invite members: Cy"),
        ("", "user7", "message", "x"),
    ]


def test_a_topic_or_another_chat_is_not_a_parent(chat):
    messages = chat(
        export(
            {"id": 1, "type": "service", "action": "topic_created", "title": "Kettles"},
            post(2, reply_to_message_id=1),
            post(3, reply_to_message_id=2),
            post(4, reply_to_message_id=2, reply_to_peer_id="channel9"),
        )
    )
    assert fields(messages, "reply_to") == [None, None, "2", None]
    assert messages[1].meta == {"topic": "Kettles"}


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_whole_account(chat, sort_keys):
    account = {
        "about": "Your data from Telegram.",
        "contacts": {"list": [{"first_name": "x" * 200}] * 1000},
        "chats": {"list": [export(name="None"), export(post(1)), export(post(1), id=6)]},
        "left_chats": {"list": [export(post(1), name="Jam", id=7)]},
    }
    messages = chat(json.dumps(account, sort_keys=sort_keys))
    assert fields(messages, "channel", "id") == [("Tea", "1"), ("Tea~2", "1"), ("Jam", "1")]


def test_invalid_escapes(chat):
    content = json.dumps(export(post(1, text="TEXT"))).replace("TEXT", r"a\x0Cb \\x0C \ud83d.")
    assert fields(chat(content), "text") == ["a\fb \\x0C \ufffd."]


def test_the_offset_comes_from_the_two_dates(chat):
    (message,) = chat(export(post(1, date_unixtime="1710403200")))
    assert message.time.isoformat() == "2024-03-14T10:00:00+02:00"
