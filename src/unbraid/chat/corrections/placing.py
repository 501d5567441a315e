"""Put each message where the reader's corrections want it, after the model has had its say.

A corrected message gets its new parent. The rest of a thread that the reader made is kept as they
saw it, even where the model now guesses otherwise: its members stay in, and other messages that
were in the page stay out. Any other message goes with its parent. The page does the same, in
`placing.js`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from unbraid.chat.corrections.records import Correction, Reference, is_earlier_form
from unbraid.chat.identity import is_corrected, key
from unbraid.chat.message import Message
from unbraid.chat.store import DiskCache

#: The confidence in a parent that is only the latest message of the right thread.
_FALLBACK_CONFIDENCE = 0.5
_LINK_FIELDS = ("reply_to", "reply_source", "confidence")


@dataclass(eq=False)
class _Group:
    """Messages that the reader saw together: a corrected one's followers, or those that it joins.

    Attributes:
        awaited: Its members that are yet to come, and the page's last message. Until they have all
            come, no other message is let in.
        rank: The position of its first message, once that has come. Where two groups claim a
            message, the one that starts later is the closer to it.
    """

    awaited: set[Reference]
    is_joined: bool
    thread: str | None = None
    rank: int = -1


class _Placed(NamedTuple):
    """What later messages need of an earlier one. `was` is its thread with no corrections."""

    id: str | None
    was: str | None
    thread: str | None
    group: int | None
    is_given: bool
    speaker_id: str | None
    speaker: str


class Placer:
    """Takes the messages of a chat in order, each with the references that name it.

    Args:
        corrections: Oldest first.
        expected: The references that will be met.
        refuse: Is told of a correction that cannot be applied, and why.
    """

    def __init__(
        self,
        corrections: Iterable[Correction],
        expected: Collection[Reference],
        refuse: Callable[[Correction, str], None],
    ) -> None:
        self._refuse, self._position = refuse, 0
        self._order = {correction: at for at, correction in enumerate(corrections)}
        self._groups: list[_Group] = []
        self._group_of: dict[Reference, int] = {}
        self._ended_by: defaultdict[Reference | None, list[_Group]] = defaultdict(list)
        self._ids: dict[Reference, str | None] = {}
        self._store = DiskCache()
        for each in self._order:
            for members, is_joined in ([each, *each.followers], False), (each.joins, True):
                awaited = {member for member in (*members, each.until) if member in expected}
                self._group_of |= dict.fromkeys(members, len(self._groups))
                self._groups.append(_Group(set(filter(None, awaited)), is_joined))
                self._ended_by[each.until].append(self._groups[-1])

    def place(self, message: Message, named: Collection[Reference]) -> Message:
        """Return the message, or a corrected copy."""
        self._position += 1
        self._ids |= dict.fromkeys(named, message.id)
        numbers = sorted(self._group_of[each] for each in named if each in self._group_of)
        was = message.thread or message.id
        link, mark = (self._latest(named, is_mark) for is_mark in (False, True))
        placed, group = (link and self._relinked(message, link)) or self._kept(message, numbers)
        thread = placed.thread or message.id
        if message.thread is None:
            placed = (
                placed if placed is message else replace(placed, thread=None, thread_source=None)
            )

        for number in numbers:
            its = self._groups[number]
            its.awaited.difference_update(named)
            if its.rank < 0 and (its.is_joined or number == group):
                its.thread, its.rank = thread, self._position
        for ended in (group for each in named for group in self._ended_by.get(each, ())):
            ended.awaited.clear()
        is_given = placed.thread_source == "given"
        entry = _Placed(
            message.id, was, thread, group, is_given, message.speaker_id, message.speaker
        )
        names = [f"id {message.id}", f"was {was}", f"thread {thread}"]
        for name in names if group is not None else (*names, f"stayed {was}"):
            self._store[key(message.channel, name)] = entry
        return _marked(placed, mark) if mark else placed

    def _latest(self, named: Collection[Reference], is_mark: bool) -> Correction | None:
        own = [each for each in named if isinstance(each, Correction) and each.is_mark == is_mark]
        return max(own, key=self._order.__getitem__, default=None)

    def _recall(self, message: Message, name: str) -> _Placed | None:
        """Return the latest earlier message of the channel that was stored under a name."""
        return self._store.get(key(message.channel, name))

    def _followed(self, message: Message) -> _Placed | None:
        """Return what it goes with: its parent, or else the message before it in its thread."""
        was, parent = message.thread or message.id, self._recall(message, f"id {message.reply_to}")
        return parent if parent and parent.was == was else self._recall(message, f"was {was}")

    def _relinked(self, message: Message, link: Correction) -> tuple[Message, int | None] | None:
        """Return the message with the parent that the reader chose, and its group."""
        if link.undone:
            return (self._restored(message), None) if is_corrected(message) else None
        parent = None
        if link.reply_to is not None:
            name = self._ids.get(link.parent) if link.parent else _shifted_parent(link, message)
            if not (parent := self._recall(message, f"id {name}")):
                self._refuse(link, "its parent is not among the earlier messages")
                return None
        if parent and _is_follower(link, message, parent):
            return _moved(message, parent.thread, parent), parent.group
        followed = self._followed(message)
        before = {name: getattr(message, name) for name in _LINK_FIELDS}
        notes = {
            "corrected": True,
            "corrected_at": link.made,
            "uncorrected": message.meta.get("uncorrected")
            or before | {"follows": followed and followed.id},
        }
        corrected = replace(
            message,
            reply_to=parent.id if parent else None,
            reply_source="given",
            confidence=1.0,
            thread=parent.thread if parent else message.id,
            thread_source="inferred" if parent and not parent.is_given else "given",
            thread_confidence=1.0,
            meta={**message.meta, **notes},
            **_addressed(message, parent),
        )
        return corrected, self._group_of[link]

    def _restored(self, message: Message) -> Message:
        """Return a message that was read with its correction in it, as it was before that."""
        noted = message.meta.get("uncorrected")
        before: dict[str, Any] = noted if isinstance(noted, dict) else {}
        link: dict[str, Any] = {name: before.get(name) for name in _LINK_FIELDS}
        followed = self._recall(message, f"id {before.get('follows')}")
        return replace(
            message,
            thread=followed.thread if followed else message.id,
            thread_source="inferred",
            meta=_without(message.meta, "corrected", "corrected_at", "uncorrected"),
            **link,
            **_addressed(message, self._recall(message, f"id {link['reply_to']}")),
        )

    def _kept(self, message: Message, numbers: list[int]) -> tuple[Message, int | None]:
        """Return a message that has no correction of its own, and its group."""
        followed = self._followed(message)
        if begun := [(self._groups[at].rank, at) for at in numbers if self._groups[at].rank >= 0]:
            thread = self._groups[number := max(begun)[1]].thread
            stays = followed and followed.thread == thread
            parent = None if stays else self._recall(message, f"thread {thread}")
            return _moved(message, thread, parent), number
        if opened := [number for number in numbers if self._groups[number].is_joined]:
            # The page may have had only the end of one of the platform's own threads.
            is_whole = not followed or message.thread_source == "given"
            return (message if is_whole else _started(message)), opened[-1]
        if not followed:
            return message, None
        if followed.group is None or not self._groups[followed.group].awaited:
            return _moved(message, followed.thread, None), followed.group
        stayed = self._recall(message, f"stayed {followed.was}")
        return (_moved(message, stayed.thread, stayed) if stayed else _started(message)), None


def _marked(message: Message, mark: Correction) -> Message:
    marks = {"marked": mark.mark, "marked_at": mark.made} if mark.mark and not mark.undone else {}
    return replace(message, meta=_without(message.meta, "marked", "marked_at") | marks)


def _without(meta: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in meta.items() if name not in names}


def _moved(message: Message, thread: str | None, parent: _Placed | None) -> Message:
    """Return the message in a thread. A parent that the model guessed gives way to `parent`."""
    if thread != (message.thread or message.id):
        message = replace(message, thread=thread, thread_source="inferred")
    if parent and message.reply_source == "inferred" and message.reply_to != parent.id:
        addressed = _addressed(message, parent)
        return replace(message, reply_to=parent.id, confidence=_FALLBACK_CONFIDENCE, **addressed)
    return message


def _started(message: Message) -> Message:
    if message.reply_source == "inferred":
        addressed = _addressed(message, None)
        message = replace(message, reply_to=None, confidence=_FALLBACK_CONFIDENCE, **addressed)
    return _moved(message, message.id, None)


def _addressed(message: Message, parent: _Placed | None) -> dict[str, Any]:
    """Return the addressee's fields for a new parent. One whom the text names stays."""
    is_named = message.addressee and message.addressee.casefold() in message.text.casefold()
    if is_named or message.thread_confidence is None:
        return {}
    if parent is None or parent.speaker_id == message.speaker_id:
        return {"addressee": None, "addressee_id": None, "addressees": {}}
    who = parent.speaker_id
    return {"addressee": parent.speaker, "addressee_id": who, "addressees": {who: 1.0}}


def _shifted_parent(link: Correction, message: Message) -> str:
    """Return the id of a parent that is named by nothing else. Positions move together."""
    ids = [str(each) for each in (link.reply_to, link.id, message.id)]
    if not all(each.isdecimal() for each in ids) or ids[1] == ids[2]:
        return ids[0]
    return str(int(ids[0]) - int(ids[1]) + int(ids[2]))


def _is_follower(link: Correction, message: Message, parent: _Placed) -> bool:
    """Tell a record of the earlier form that only took a message out of the platform's thread."""
    return (
        is_earlier_form(link)
        and message.thread_source == "given"
        and parent.group is not None
        and parent.was == message.thread
        and (message.reply_source != "given" or message.reply_to == parent.id)
    )
