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


def test_edits(chat):
    events = edit("$2", "$1", "tae"), edit("$3", "$1", "tea"), edit("$4", "$1", "forged", BO)
    messages = chat(room(event("$1", "te"), *events, edit("$5", "$0", "no original")))
    assert said(messages) == [("ana", "tea"), ("bo", "forged"), ("ana", "no original")]
    assert messages[0].meta == {"edited": True}


def test_redactions(chat):
    gone = {**event("$2", unsigned={"redacted_because": {}}), "content": {}}
    redaction = event("$3", type="m.room.redaction", redacts="$1")
    messages = chat(room(event("$1", "secret"), gone, redaction))
    assert fields(messages[:2], "text", "meta") == [("", {"redacted": True})] * 2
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
