import base64
import uuid

import pytest
from readers.exports import fields, json_lines

from unbraid.readers import read

ANA, BO, STRANGER = (base64.b64encode(bytes([n]) * 16).decode() for n in (1, 2, 3))
ANA_ID, BO_ID = (str(uuid.UUID(bytes=bytes([n]) * 16)) for n in (1, 2))
GROUP = {"title": {"title": "Tea"}, "members": [{"userId": ANA}, {"userId": BO}]}


def export(*items, offset=0):
    """Ana's export. `items` are (author, seconds, fields), and Ana is 1 and Bo 2."""
    bo = {"aci": BO, "e164": "15555550100", "profileGivenName": "Bo", "profileFamilyName": "Berg"}
    people = [{"self": {}}, {"contact": bo}, {"group": {"masterKey": "s3cret", "snapshot": GROUP}}]
    return json_lines(
        {"version": "1", "backupTimeMs": sent(99)},
        {"account": {"givenName": "Ana", "svrPin": "s3cret"}},
        *({"recipient": {"id": str(n + offset), **who}} for n, who in enumerate(people, 1)),
        {"chat": {"id": "1", "recipientId": str(3 + offset)}},
        *(
            {
                "chatItem": {
                    "chatId": "1",
                    "authorId": str(who + offset),
                    "dateSent": sent(at),
                    **item,
                }
            }
            for who, at, item in items
        ),
    )


def sent(seconds):
    return str(1000 * (1710412200 + seconds))


def text(body, *ranges, **fields):
    return {"standardMessage": {"text": {"body": body, "bodyRanges": ranges}, **fields}}


def test_replies_find_any_version_of_their_authors_message(chat, warned):
    def quote(author, at):
        return {"authorId": author, "targetSentTimestamp": sent(at), "text": {"body": "old"}}

    messages = chat(
        export(
            (1, 5, {**text("tea?"), "revisions": [{"dateSent": sent(0), **text("tee?")}]}),
            (2, 0, text("hello")),
            (2, 6, text("yes", quote=quote("1", 5))),
            (1, 7, text("hi", quote=quote("2", 0))),
            (1, 8, text("as I said", quote=quote("1", -9))),
        )
    )
    assert fields(messages, "id", "speaker", "speaker_id", "text", "reply_to") == [
        (sent(0), "Ana", ANA_ID, "tea?", None),
        (f"{sent(0)}~2", "Bo Berg", BO_ID, "hello", None),
        (sent(6), "Bo Berg", BO_ID, "yes", sent(0)),
        (sent(7), "Ana", ANA_ID, "hi", f"{sent(0)}~2"),
        (sent(8), "Ana", ANA_ID, "> old\nas I said", None),
    ]
    first = ("Tea", "2024-03-14T10:30:00+00:00", {"edited": True})
    assert fields(messages, "channel", "time", "meta")[0] == first
    assert "s3cret" not in repr(messages) and not warned()


def test_mentions_are_counted_in_utf16_units(chat):
    ranges = [
        {"start": 5, "length": 1, "mentionAci": ANA},
        {"length": 1, "mentionAci": BO},
        {"start": 2, "length": 2, "style": "BOLD"},
        {"start": 7, "length": 1, "mentionAci": STRANGER},
    ]
    (message,) = chat(export((2, 0, text("\ufffc 🍵 \ufffc \ufffc", *ranges))))
    assert message.text == "@Bo Berg 🍵 @Ana @Unknown"
    assert message.meta == {"mentions": {BO_ID: "Bo Berg", ANA_ID: "Ana"}}


PHOTO = {"pointer": {"contentType": "image/png", "caption": "my cup"}}


@pytest.mark.parametrize(
    ("item", "kind", "words", "meta"),
    [
        ({"remoteDeletedMessage": {}}, "message", "", {"deleted": True}),
        (text("", attachments=[PHOTO]), "message", "my cup", {"attachments": ["image/png"]}),
        (text("a", reactions=[{"emoji": "👍"}] * 2), "message", "a", {"reactions": {"👍": 2}}),
        ({"stickerMessage": {"sticker": {}}}, "message", "", {"attachments": ["sticker"]}),
        ({"poll": {"question": "When?", "options": [{"option": "9"}]}}, "message", "When?\n9", {}),
        ({"directStoryReplyMessage": {"textReply": {"text": {"body": "a"}}}}, "message", "a", {}),
        ({"updateMessage": {"simpleUpdate": {"type": "END_SESSION"}}}, "system", "end session", {}),
        (
            {"updateMessage": {"groupChange": {"updates": [{"groupMemberLeftUpdate": {}}]}}},
            *("system", "group member left", {}),
        ),
    ],
)
def test_kinds_of_item(chat, item, kind, words, meta):
    assert fields(chat(export((2, 0, item))), "kind", "text", "meta") == [(kind, words, meta)]


def test_a_later_export_with_other_ids_is_merged_and_its_deletion_stands(save, warned):
    earlier = save(export((1, 0, text("tea?")), (2, 1, text("PIN 1234"))), "a/main.jsonl")
    items = (1, 0, text("tea?")), (2, 1, {"remoteDeletedMessage": {}}), (2, 2, text("yes"))
    later = save(export(*items, offset=10), "b/main.jsonl")
    save({"version": 1}, "b/metadata.json")
    assert fields(read(later.parent, earlier), "text") == ["tea?", "", "yes"] and not warned()


def test_pseudonyms_hide_every_name_of_a_contact(chat):
    (message,) = chat(export((1, 0, text("ask Berg on +15555550100"))), pseudonymise=True)
    assert not any(name in repr(message) for name in ("Berg", "5555", "Ana", ANA_ID))


def test_accents_that_are_characters_of_their_own_are_composed(chat):
    mention = {"start": 6, "length": 1, "mentionAci": BO}
    content = export((2, 0, text("cafe\u0301 \ufffc", mention))).replace("Berg", "Be\u0301rg")
    assert fields(chat(content), "speaker", "text") == [("Bo Bérg", "café @Bo Bérg")]
