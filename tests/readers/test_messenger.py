import json

import pytest
from readers.exports import fields

from unbraid.readers import read


def post(second, sender, **more):
    return {"sender_name": garbled(sender), "timestamp_ms": 1710406800000 + 1000 * second, **more}


def garbled(text):
    return text.encode().decode("latin-1")


def test_parts_newest_first_with_garbled_text(save, tmp_path):
    parts = [
        [
            post(4, "Wes", content="Wes left the group."),
            post(3, "Wes", content=garbled("I’ll come 👍"), share={"link": "https://a.example"}),
        ],
        [
            post(2, "Inês", photos=[{"uri": "1.jpg"}], reactions=[{"reaction": garbled("❤")}]),
            post(1, "Inês", content=garbled("café às oito?")),
        ],
    ]
    for number, messages in enumerate(parts, 1):
        export = {"messages": messages, "title": garbled("Thé"), "thread_path": "inbox/the_1"}
        save(json.dumps(export), f"message_{number}.json")
    messages = list(read(tmp_path))
    assert fields(messages, "channel", "speaker", "text", "kind") == [
        ("Thé", "Inês", "café às oito?", "message"),
        ("Thé", "Inês", "", "message"),
        ("Thé", "Wes", "I’ll come 👍\nhttps://a.example", "message"),
        ("Thé", "Wes", "Wes left the group.", "system"),
    ]
    assert messages[1].meta == {
        "attachments": ["1.jpg"],
        "reactions": {"❤": 1},
        "channel_id": "the_1",
    }


def test_the_export_of_encrypted_chats(chat):
    record = {"senderName": "Inês", "timestamp": 1710406800000, "text": "olá 👍"}
    messages = chat({"participants": ["Inês"], "threadName": "Tea", "messages": [record]})
    assert fields(messages, "channel", "speaker", "text") == [("Tea", "Inês", "olá 👍")]


def test_pseudonyms_know_the_silent_people_of_an_encrypted_chat(chat):
    sent = {"senderName": "Wes", "text": "ask Odalys", "timestamp": 1710406800000}
    export = {"participants": ["Wes", "Odalys Prieto"], "threadName": "Tea", "messages": [sent]}
    (message,) = chat(export, pseudonymise=True)
    assert message.text.startswith("ask ") and "Odalys" not in message.text


def instagram(*posts):
    """`posts` are (second, sender, text), oldest first."""
    messages = [post(second, sender, content=garbled(text)) for second, sender, text in posts]
    return json.dumps({"messages": messages[::-1], "title": "Tea"})


@pytest.mark.parametrize(
    "text",
    [
        'Will voted for "green" in the poll.',
        'You changed your vote to "black" in the poll.',
        "Will liked a message",
        "This poll is no longer available.",
        "Will set the emoji to 🍵.",
        "Will Ames started a video chat",
        "Will hat in der Umfrage für „grün“ gestimmt.",
        "Will a aimé un message",
        "Will проголосовал за «чай» в опросе.",
        "Willさんが絵文字を🍵に設定しました。",
    ],
)
def test_the_apps_sentences_are_notices(chat, text):
    assert fields(chat(instagram((1, "Will Ames", text))), "kind") == ["system"]


@pytest.mark.parametrize(
    "text", ["Will call you later.", "Will need the poll by noon.", "Bo liked a message of mine"]
)
def test_speech_that_is_like_a_notice(chat, text):
    assert fields(chat(instagram((1, "Will Ames", text))), "kind", "text") == [("message", text)]


def test_only_what_was_typed_of_a_poll_or_a_file_is_speech(chat):
    texts = "Wes created a poll: Tea?", "Wes sent an attachment.", "Du hast einen Anhang gesendet."
    messages = chat(instagram(*((n, "Wes", text) for n, text in enumerate(texts))))
    assert fields(messages, "kind", "text") == [("message", text) for text in ("Tea?", "", "")]


def test_an_edit_replaces_the_message_that_is_like_it(chat):
    posts = [
        (1, "Wes", "tea at four"),
        (2, "Wes", "bring cups"),
        (3, "Inês", "tea at five"),
        (4, "Wes", "tea at five (edited)"),
        (5, "Wes", "something else (bearbeitet)"),
        (2000, "Wes", "bring mugs (edited)"),
    ]
    assert fields(chat(instagram(*posts)), "text", "meta") == [
        ("tea at five", {"edited": True}),
        ("bring cups", {}),
        ("tea at five", {}),
        ("something else", {"edited": True}),
        ("bring mugs", {"edited": True}),
    ]
