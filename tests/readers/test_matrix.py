import pytest
from readers.exports import fields, said

ANA, BO = "@ana:example.org", "@bo:example.org"


def event(id, body="x", *, sender=ANA, relation=None, content=None, **more):
    content = {"msgtype": "m.text", "body": body, "m.relates_to": relation, **(content or {})}
    record = {"type": "m.room.message", "event_id": id, "sender": sender, "content": content}
    return {**record, "origin_server_ts": 1710410400123, **more}


def member(id, user, name):
    content = {"membership": "join", "displayname": name}
    return event(id, sender=user, content=content, type="m.room.member", state_key=user)


def edit(id, target, body, sender=ANA):
    relation = {"rel_type": "m.replace", "event_id": target}
    content = {"m.new_content": {"body": body}}
    return event(id, f"* {body}", sender=sender, relation=relation, content=content)


def room(*events):
    return {"room_name": "Tea", "exported_by": "Ana", "messages": events}


def test_a_reply_loses_its_quoted_fallback(chat):
    reply = {"m.in_reply_to": {"event_id": "$1"}}
    messages = chat(
        room(
            event("$1", "tea?"),
            event("$2", f"> <{ANA}> tea?\n> more\n\nyes", sender=BO, relation=reply),
            event("$3", "> my own quote\n\nindeed", relation=reply),
        )
    )
    assert fields(messages, "speaker", "text", "reply_to") == [
        ("ana", "tea?", None),
        ("bo", "yes", "$1"),
        ("ana", "> my own quote\n\nindeed", "$1"),
    ]
    assert fields(messages, "channel", "time")[0] == ("Tea", "2024-03-14T10:00:00.123000+00:00")


def test_a_threads_fallback_is_not_a_reply(chat):
    def in_thread(quoted, falling_back):
        thread = {"rel_type": "m.thread", "event_id": "$1", "is_falling_back": falling_back}
        return {**thread, "m.in_reply_to": {"event_id": quoted}}

    events = (
        event("$2", relation=in_thread("$1", True)),
        event("$3", relation=in_thread("$2", False)),
    )
    assert fields(chat(room(event("$1"), *events, event("$4"))), "thread", "reply_to") == [
        ("$1", None),
        ("$1", None),
        ("$1", "$2"),
        (None, None),
    ]


def test_edits(chat, warned):
    events = edit("$2", "$1", "tae"), edit("$3", "$1", "tea"), edit("$4", "$1", "forged", BO)
    messages = chat(room(event("$1", "te"), *events, edit("$5", "$0", "no original")))
    assert said(messages) == [("ana", "tea"), ("ana", "no original")]
    assert messages[0].meta == {"edited": True}
    assert "somebody else's message is ignored" in warned()


def test_redactions(chat):
    gone = {**event("$2", unsigned={"redacted_because": {}}), "content": {}}
    redaction = event("$3", type="m.room.redaction", redacts="$1")
    messages = chat(room(event("$1", "secret"), gone, redaction))
    assert fields(messages[:2], "text", "meta") == [("", {"deleted": True, "redacted": True})] * 2
    assert messages[2].kind == "system"


def test_names_and_mentions(chat):
    pill = {"formatted_body": f'<a href="https://matrix.to/#/{BO}">Bobo</a>: tea?'}
    messages = chat(
        room(
            event("$1", f"Bobo: tea? cc {ANA}.", content=pill),
            member("$2", BO, "Bo Berg"),
            member("$3", BO, "Бо"),
            event("$4", "yes", sender=BO),
        )
    )
    assert fields(messages, "text")[:3] == [
        "@Bo Berg: tea? cc @ana.",
        "Bo Berg joined",
        "Bo Berg is now known as Бо",
    ]
    assert fields(messages, "speaker", "speaker_id")[3] == ("Бо", BO)


def test_a_redacted_edit_and_a_reply_to_an_edit(chat):
    messages = chat(
        room(
            event("$1", "code is on the board"),
            edit("$2", "$1", "code is 1234"),
            event("$3", type="m.room.redaction", redacts="$2"),
            event("$4", "nine"),
            edit("$5", "$4", "ten"),
            event("$6", "fine", relation={"m.in_reply_to": {"event_id": "$5"}}),
        )
    )
    spoken = [message for message in messages if message.kind == "message"]
    assert fields(spoken, "text", "reply_to") == [
        ("code is on the board", None),
        ("ten", None),
        ("fine", "$4"),
    ]


def test_membership_goes_by_what_was_before(chat):
    def change(id, user, before, **now):
        more = {"state_key": user, "unsigned": {"prev_content": before}}
        return event(id, type="m.room.member", content=now, **more)

    joined = {"membership": "join", "displayname": "Ana B"}
    messages = chat(
        room(
            event("$1"),
            change("$2", ANA, {**joined, "displayname": "Ana A"}, **joined),
            change("$3", ANA, joined, **joined, avatar_url="mxc://a"),
            change("$4", BO, {"membership": "ban"}, membership="leave"),
        )
    )
    assert messages[0].speaker == "Ana A"
    assert fields(messages, "text")[1:] == [
        "Ana A is now known as Ana B",
        "Ana B changed their avatar",
        "bo was unbanned",
    ]


def test_encrypted_messages_and_files(chat):
    failed = {"msgtype": "m.bad.encrypted"}
    picture = {"msgtype": "m.image", "file": {"url": "mxc://a"}}
    events = event("$1", "** Unable to decrypt **", content=failed), event("$2", content=picture)
    assert fields(chat(room(*events)), "text", "meta") == [
        ("", {"encrypted": True}),
        ("", {"attachments": ["mxc://a"], "file_name": "x"}),
    ]


def test_every_kind_of_mention(chat):
    link = {"formatted_body": '<a data-x="1" href="matrix:u/bo:example.org">Bobo</a>: hi'}
    messages = chat(
        room(
            event("$1", "hi", content={"m.mentions": {"user_ids": [BO]}}),
            event("$2", "Bobo: hi", content=link),
            event("$3", f"[{BO}](https://matrix.to/#/{BO}) hi"),
            event("$4", f"{BO}:8448 hi"),
        )
    )
    assert fields(messages, "text") == ["hi", "@bo: hi", "@bo hi", "@bo hi"]
    assert [list(m.meta["mentions"]) for m in messages] == [[BO], [BO], [BO], [f"{BO}:8448"]]


def test_pages_that_run_backwards_with_reactions_and_links(chat):
    like = {"rel_type": "m.annotation", "event_id": "$1", "key": "👍"}
    events = [
        event("$1", "te"),
        edit("$2", "$1", "tae"),
        edit("$3", "$1", "tea"),
        event("$4", type="m.reaction", relation=like),
    ]
    timed = [{**e, "origin_server_ts": n, "room_id": "!r:a"} for n, e in enumerate(events, 1)]
    first, _ = chat({"chunk": timed[::-1]})
    assert (first.text, first.meta["reactions"]) == ("tea", {"👍": 1})
    assert first.meta["permalink"] == "https://matrix.to/#/!r:a/$1"


def test_the_latest_valid_edit_stands(chat, warned):
    def at(time, record, **more):
        return {**record, "origin_server_ts": 1710410400000 + time, **more}

    sealed = event("$5", relation={"rel_type": "m.replace", "event_id": "$1"})
    events = (
        at(1, event("$1", "te")),
        at(3, edit("$2", "$1", "tea")),
        at(2, edit("$3", "$1", "tae")),
        at(4, edit("$4", "$1", "of another type"), type="m.sticker"),
        at(5, sealed, type="m.room.encrypted"),
    )
    assert said(chat(room(*events))) == [("ana", "tea")]
    assert "an edit with no readable text" in warned()


@pytest.mark.parametrize(
    ("sender", "was", "now", "text"),
    [
        (BO, "invite", "leave", "bo declined the invitation"),
        (ANA, "invite", "leave", "bo is no longer invited"),
        (BO, "leave", "knock", "bo asked to join"),
        (ANA, "knock", "leave", "bo was refused"),
        (BO, "join", "leave", "bo left"),
        (ANA, "join", "leave", "bo was removed"),
    ],
)
def test_invitations_knocks_and_leaving(chat, sender, was, now, text):
    more = {"state_key": BO, "unsigned": {"prev_content": {"membership": was}}}
    change = event("$1", sender=sender, type="m.room.member", content={"membership": now}, **more)
    assert fields(chat(room(change)), "text") == [text]


def test_a_files_caption_is_speech(chat):
    picture = {"msgtype": "m.image", "url": "mxc://a", "filename": "cup.png"}
    assert fields(chat(room(event("$1", "my cup", content=picture))), "text") == ["my cup"]
