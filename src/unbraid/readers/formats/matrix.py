"""Element's JSON export of a Matrix room, and plain lists of Matrix events."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote, unquote

from unbraid.chat.message import Message
from unbraid.chat.store import DiskCache
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import json_records, markup, sorting
from unbraid.readers.parsing.content import filled, reactions, replace_names, strings_under
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.json_values import (
    Record,
    as_label,
    as_list,
    as_record,
    as_text,
    body,
    dig,
)
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File

_SPOKEN = ("m.room.message", "m.room.encrypted", "m.sticker")
_MEDIA = ("m.image", "m.file", "m.video", "m.audio")
_MEMBERSHIP = {
    "join": "joined",
    "invite": "was invited",
    "ban": "was banned",
    "knock": "asked to join",
}
# By the membership before: (if it was their own doing, if it was somebody else's).
_LEAVING = {
    "invite": ("declined the invitation", "is no longer invited"),
    "knock": ("no longer asks to join", "was refused"),
    "ban": ("was unbanned", "was unbanned"),
}
_FALLBACK = re.compile(r"> (?:\* )?<@.*\n(?:>.*\n)*+\n?")
_USER_LINK = re.compile(r"(?:https://matrix\.to/#/@|matrix:u/)([^?]+)")
_MARKDOWN_LINK = re.compile(r"\[([^][]{1,300})\]\(https://matrix\.to/#/(?:@|%40)[^()\s]{1,300}\)")
_USER_ID = re.compile(r"(?<![\w/])@[\w.=/+-]{1,255}:[\w-]+(?:\.[\w-]+)*(?::\d{1,5}\b)?")


def _recognises(sample: Sample) -> bool:
    if sample.route == ("messages",) and {"room_name", "exported_by"} <= sample.fields.keys():
        return True
    return sample.has_record("origin_server_ts", "sender")


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    return reading.convert(file, _events(file, reading), _Room(file, reading).message)


def _events(file: File, reading: Reading) -> Iterator[tuple[str, Record]]:
    """The API pages backwards, and names and edits can be followed only forwards."""
    return sorting.oldest_first(json_records.records(file, reading), lambda found: _sent(found[1]))


def _sent(event: Record) -> int:
    return time if isinstance(time := event.get("origin_server_ts"), int) else 0


def _relation(event: Record) -> Record:
    return as_record(dig(event, "content", "m.relates_to"))


def _before(event: Record) -> Record:
    return as_record(dig(event, "unsigned", "prev_content") or event.get("prev_content"))


class _Room:
    """Reads the file once ahead: names, edits, redactions and threads come after their events."""

    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._reading = file, reading
        self._dates = Dates(file, reading)
        self._title = as_text(Sample(file, reading).fields.get("room_name"))
        self._names: dict[str, str] = {}
        self._facts = DiskCache()
        for _, event in _events(file, reading.ahead()):
            self._note(event)

    def _note(self, event: Record) -> None:
        content, relation = as_record(event.get("content")), _relation(event)
        own, sender = as_text(event.get("event_id")), as_text(event.get("sender"))
        target = as_text(relation.get("event_id"))
        if event.get("type") == "m.room.member":
            user = as_text(event.get("state_key"), sender)
            names = as_text(_before(event).get("displayname")), as_text(content.get("displayname"))
            self._reading.add_aliases(user, *names, user[1:].partition(":")[0])
            if name := as_text(*names):
                self._names.setdefault(user, name)
        elif event.get("type") == "m.room.redaction":
            self._facts[f"redacted {as_text(event.get('redacts'), content.get('redacts'))}"] = True
        elif relation.get("rel_type") == "m.replace":
            # An edit counts only if it has its message's sender and type.
            if new := as_record(content.get("m.new_content")):
                edit = _sent(event), own, new
                self._add(f"edits {target} {sender} {event.get('type')}", own, edit)
            self._facts[f"original {own}"] = target
        elif relation.get("rel_type") == "m.annotation":
            self._add(f"reactions {target}", own, relation.get("key"))
        else:
            self._facts[f"sender {own}"] = sender
            if _is_thread(relation):
                self._facts[f"root {target}"] = True

    def _add(self, fact: str, event_id: str, value: object) -> None:
        values = self._facts[fact] = self._facts.get(fact) or {}
        values[event_id] = value

    def _unredacted(self, fact: str) -> list[Any]:
        values = self._facts.get(fact) or {}
        return [value for id, value in values.items() if not self._facts.get(f"redacted {id}")]

    def message(self, event: Record) -> Message | None:
        if not (event_type := as_text(event.get("type"))):
            raise RecordError("not a Matrix event")
        event_id, sender = as_label(event.get("event_id")), as_text(event.get("sender"))
        content, relation = as_record(event.get("content")), _relation(event)
        target = as_label(relation.get("event_id"))
        if relation.get("rel_type") == "m.replace":
            if (author := self._facts.get(f"sender {target}")) is not None:
                if author != sender:
                    self._reading.warn(self._file, "an edit of somebody else's message is ignored")
                elif not content.get("m.new_content"):
                    self._reading.warn(self._file, "an edit with no readable text is ignored")
                return None
            content = as_record(content.get("m.new_content")) or content
        edits = self._unredacted(f"edits {event_id} {sender} {event_type}")
        edit = max(edits)[-1] if edits else self._bundled_edit(event)
        redacted = bool(
            "redacted_because" in as_record(event.get("unsigned"))
            or self._facts.get(f"redacted {event_id}")
        )
        encrypted = event_type == "m.room.encrypted" or content.get("msgtype") == "m.bad.encrypted"
        content = {} if redacted or encrypted else edit or content

        quoted = as_label(dig(relation, "m.in_reply_to", "event_id"))
        original = self._facts.get(f"original {quoted}")
        quoted = original if self._facts.get(f"sender {original}") else quoted
        is_root = self._facts.get(f"root {event_id}")
        spoken = event_type in _SPOKEN or event_type.endswith("poll.start")
        users = filter(None, map(as_text, as_list(dig(content, "m.mentions", "user_ids"))))
        mentions = {user: self._name(user) for user in users}
        text = self._text(content, quoted, mentions) if spoken else self._notice(event, event_type)
        room = as_text(event.get("room_id"))
        name = self._title or room or self._file.stem
        has_file = content.get("msgtype") in _MEDIA or event_type == "m.sticker"
        path = "/".join(quote(part or "", safe="!$:") for part in (room, event_id))
        # A file's `body` is its name, unless there is a `filename` beside it.
        is_name = has_file and content.get("filename", content.get("body")) == content.get("body")
        return Message(
            self._name(sender),
            "" if is_name else text,
            channel=self._reading.channel(name, f"matrix {room or self._file.path}"),
            id=event_id,
            speaker_id=sender,
            time=self._dates.read(event.get("origin_server_ts")),
            kind="message" if spoken else "system",
            reply_to=None if relation.get("is_falling_back") else quoted,
            thread=target if _is_thread(relation) else event_id if is_root else None,
            meta=filled(
                attachments=has_file
                and [as_text(content.get("url"), dig(content, "file", "url"), text)],
                file_name=is_name and text,
                mentions=mentions,
                action=content.get("msgtype") == "m.emote",
                reactions=reactions((key, 1) for key in self._unredacted(f"reactions {event_id}")),
                edited=bool(edit),
                deleted=redacted,
                redacted=redacted,
                encrypted=encrypted,
                bot=content.get("msgtype") == "m.notice",
                channel_id=room,
                permalink=room and event_id and f"https://matrix.to/#/{path}",
            ),
        )

    def _bundled_edit(self, event: Record) -> Record:
        edit = as_record(dig(event, "unsigned", "m.relations", "m.replace"))
        own = edit.get("sender", event.get("sender")) == event.get("sender")
        stands = own and not self._facts.get(f"redacted {edit.get('event_id')}")
        return as_record(dig(edit, "content", "m.new_content")) if stands else {}

    def _name(self, user: str) -> str:
        return self._names.get(user) or user.removeprefix("@").partition(":")[0]

    def _text(self, content: Record, quoted: str | None, mentions: dict[str, str]) -> str:
        newer = strings_under(content.get("m.text"), {"body"}, wanted=True)
        text = body(content.get("body") or as_text(content.get("org.matrix.msc1767.text"), *newer))
        if quoted and (fallback := _FALLBACK.match(text)):
            text = text[fallback.end() :]
        text = _MARKDOWN_LINK.sub(r"\1", text)
        users = {user: user for user in _USER_ID.findall(text)}
        # The plain text has a mention's label, and only the HTML says whom it stands for.
        html = as_text(content.get("formatted_body")).rpartition("</mx-reply>")[2]
        for link in markup.fragment(html).iter("a") if "matrix" in html else ():
            if (user := _USER_LINK.match(unquote(link.get("href", "")))) and (label := link.text):
                users[label] = users[f"@{label}"] = f"@{user[1]}"

        def resolve(label: str) -> str:
            mentions[users[label]] = self._name(users[label])
            return f"@{mentions[users[label]]}"

        return replace_names(text, users, resolve)

    def _notice(self, event: Record, event_type: str) -> str:
        content, sender = as_record(event.get("content")), as_text(event.get("sender"))
        if event_type != "m.room.member":
            detail = as_text(content.get("topic"), content.get("name"), _relation(event).get("key"))
            return f"{self._name(sender)}: {event_type} {detail}".strip()
        user, before = as_text(event.get("state_key"), sender), _before(event)
        old, new = self._name(user), as_text(content.get("displayname"))
        was, now = as_text(before.get("membership")), as_text(content.get("membership"))
        self._names[user] = new or old
        if now == "join" and new and new != old and (was == "join" or not before):
            return f"{old} is now known as {new}"
        if was == now == "join":
            changed = before.get("avatar_url") != content.get("avatar_url")
            return f"{old} changed their {'avatar' if changed else 'profile'}"
        if now == "leave":
            return f"{old} {_LEAVING.get(was, ('left', 'was removed'))[user != sender]}"
        return f"{new or old} {_MEMBERSHIP.get(now, now)}"


def _is_thread(relation: Record) -> bool:
    return relation.get("rel_type") in ("m.thread", "io.element.thread")


FORMAT = Format(recognises=_recognises, read=_read, platform="matrix")
