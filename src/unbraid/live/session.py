"""Thread messages one at a time, as a bot sees them."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from unbraid.chat import Message
from unbraid.chat.identity import DEFAULT_CHANNEL, Identifier, scope
from unbraid.chat.mentions import Names
from unbraid.errors import InputError
from unbraid.insights import asks
from unbraid.live import files, is_for
from unbraid.live.entries import Change, Entry
from unbraid.live.window import SNAPSHOT_EVERY, LiveWindow, renamed
from unbraid.models.runner import Model
from unbraid.settings import require
from unbraid.threader.options import LinkOptions
from unbraid.threader.resolver import Resolver


class LiveThreader(AbstractContextManager["LiveThreader"]):
    """Links each message at once and for good. Get one from `Threader.live`.

    Any thread or task may call it: calls take turns, and one that fails changes nothing. Its
    state is bounded, and holds the text of recent messages, so keep it as private as the chat.

    An id means the messages that were pushed with it, and only if there are none the message that
    `push` gave it to. `ID~1` always means the latter.

    Attributes:
        speakers: The names of each registered speaker, by id.
    """

    def __init__(
        self,
        model: Model,
        *,
        state: Path | None,
        durable: bool,
        options: LinkOptions,
        speakers: Iterable[str] | Mapping[str, str | Iterable[str]],
        max_channels: int,
    ) -> None:
        require(max_channels >= 1, "max_channels must be at least 1")
        require(state is not None or not durable, "durable needs a state to write to")
        self._model, self._options = model, options
        self.speakers, self.max_channels = _registered(speakers), max_channels
        self._store = files.open_in_place(state) if state and durable else files.open_copy(state)
        skips = options.skips if options.skip else None
        self._identify = Identifier(self._store, whole=False, skips=skips)
        self._resolver = Resolver(model.config.decoding, self._store, options)
        self._lock = threading.RLock()
        # The windows in memory, the longest idle first, and the scopes that this turn has used.
        self._windows: dict[str, LiveWindow] = {}
        self._touched: set[str] | None = None

    def push(self, message: Message) -> Message:
        """Return a copy of the message with its parent, its thread, whom it is for and `asks`.

        The same id, speaker and text again get the first answer, so a push is safe to retry. A
        message that is skipped comes back with no links.
        """
        message, store = _checked(message), self._store
        with self._turn():
            if earlier := self._first_answer(message):
                return earlier
            if parents := store.pushed_as(message.channel, message.reply_to):
                message.reply_to = parents[0].message.id
            store.serial, store.scope = store.next_serial(), scope(message)
            entry = Entry(store.serial, store.scope, message.id or None, self._identify(message))
            window = self._window(entry.scope)
            if not self._options.skips(entry.message):
                self._link(entry, window)
            store.put(entry)
            store.touch(entry.scope, entry.serial)
            if window.n_unsaved >= SNAPSHOT_EVERY:
                window.save()
            for name, first_kept in store.expired(self.max_channels):
                self._drop(name, first_kept)
        return entry.message

    def context(
        self, id: str | int, *, channel: str | int | None = None, max_chars: int | None = None
    ) -> list[Message]:
        """Return a message's thread so far, from its opening. It is empty if the id is not known.

        Args:
            max_chars: The most text in all. The message itself and the thread's opening always
                stay, cut short if need be, and then as many of the latest as fit.
        """
        require(max_chars is None or max_chars >= 1, "max_chars must be at least 1")
        store = self._store
        with self._turn():
            if not (found := _standing(self._meant_by(id, channel))):
                return []
            thread = found[0].message.channel, found[0].message.thread
            first = chain(_standing(store.with_id(*thread)), store.thread(*thread, "ASC"), found)
            opening = next(first)
            kept = {entry.serial: entry.message for entry in (opening, found[0])}
            room = float("inf") if max_chars is None else _fit(list(kept.values()), max_chars)
            for entry in store.thread(*thread, "DESC"):
                if entry.serial not in kept:
                    if (room := room - len(entry.message.text)) < 0:
                        break
                    kept[entry.serial] = entry.message
        return [kept.pop(opening.serial), *(kept[serial] for serial in sorted(kept))]

    def edit(self, message: Message) -> Message | None:
        """Replace the text of the message with this channel and id, and add to its `meta`.

        Returns:
            The message, with the links that it had, and `is_for` and `asks` judged again. None if
            it is not known.
        """
        new = _checked(message)
        if new.id is None:
            raise InputError("an edit needs the id of the message that it changes")
        with self._turn(erasing=True):
            if not (found := _standing(self._meant_by(new.id, new.channel))):
                self._forget_untraced(new.channel)
                return None
            entry, window = found[0], self._window(found[0].scope)
            entry.message.text, entry.change = new.text, Change.EDITED
            window.embed(entry.message)
            entry.message.meta |= new.meta | {"edited": True}
            self._judge(entry.message, window)
            self._store.put(entry)
            window.forget_erased(entry)
        return entry.message

    def delete(self, id: str | int, *, channel: str | int | None = None) -> bool:
        """Erase a message's text and `meta`, and return whether it was known.

        Its id and links stay, so its replies keep their thread.
        """
        with self._turn(erasing=True):
            found = _standing(self._meant_by(id, channel))
            for entry in found:
                window, nobody = self._window(entry.scope), dict.fromkeys(self.speakers, 0.0)
                erased = replace(entry.message, text="", meta={}, meant_for=nobody, asks=0.0)
                self._store.put(replace(entry, message=erased, change=Change.DELETED))
                window.forget_erased()
            self._forget_untraced(channel)
        return bool(found)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a copy of the state, whole or not at all, for `Threader.live(state=path)`."""
        with self._lock:
            files.save(self._store, Path(path))

    def close(self) -> None:
        """Let go of the state, so that another live threader can open it."""
        with self._lock:
            self._store.close()

    def __exit__(self, *error: object) -> None:
        self.close()

    def people(self) -> list[tuple[str, str]]:
        """Return the ids and names that `remember` was given, in order. Pseudonyms rest on it."""
        with self._turn():
            return self._store.people()

    def remember(self, person: str, name: str) -> None:
        with self._turn():
            self._store.add_person(person, name)

    def rename(self, pseudonym: Callable[[str, str], str]) -> None:
        """From now on, answer with the pseudonym of each id and name that the state has met."""
        with self._turn():
            if self._store.rewrite_notes("message ", lambda fields: renamed(fields, pseudonym)):
                for name in self._store.scopes():
                    self._window(name).rename(pseudonym)

    @contextmanager
    def _turn(self, *, erasing: bool = False) -> Iterator[None]:
        """Hold the lock for one transaction. If it fails, its windows will be loaded again."""
        with self._lock:
            if self._touched is not None:  # `rename` calls `remember` within its own turn.
                yield
                return
            self._touched = set()
            try:
                with self._store.transaction(erasing=erasing):
                    yield
            except BaseException:
                self._windows = {n: w for n, w in self._windows.items() if n not in self._touched}
                raise
            finally:
                self._touched = None

    def _window(self, name: str) -> LiveWindow:
        """Return a scope's window, and set the longest idle one aside if there are too many."""
        assert self._touched is not None
        self._touched.add(name)
        if (window := self._windows.pop(name, None)) is None:
            window = LiveWindow(name, self._store, self._model, self._options, self.speakers)
        self._windows[name] = window
        if len(self._windows) > self.max_channels:
            idle = self._windows.pop(next(iter(self._windows)))
            if idle.n_unsaved:
                idle.save()
        return window

    def _link(self, entry: Entry, window: LiveWindow) -> None:
        message = entry.message
        descendants = self._store.descendants(message.channel, message.id)
        if message.reply_to in descendants:
            message.meta = message.meta | {"unresolved_reply_to": message.reply_to}
            message.reply_to = message.reply_source = message.confidence = None
        window.link(entry, self._resolver, answered=bool(descendants))
        self._judge(message, window)

    def _judge(self, message: Message, window: LiveWindow) -> None:
        if message.thread is not None:
            message.meant_for = is_for.judge(message, window.roster, self.speakers)
            message.asks = asks(message)

    def _meant_by(self, id: str | int, channel: str | int | None) -> list[Entry]:
        store, id, channel = self._store, str(id), _channel(channel)
        return store.pushed_as(channel, id) or store.with_id(channel, id.removesuffix("~1"))

    def _first_answer(self, message: Message) -> Message | None:
        """A changed message's first text is gone, so there its id and speaker are enough."""
        for entry in self._meant_by(message.id, message.channel) if message.id else ():
            first, changed = entry.message, entry.change and entry.given_id
            if first.speaker_id == message.speaker_id and (changed or first.text == message.text):
                return first
        return None

    def _drop(self, name: str, first_kept: int) -> None:
        """Drop a scope's old messages, and their words with them."""
        window = self._window(name) if self._store.has_any(name, first_kept) else None
        self._store.drop(name, first_kept)
        if window:
            window.forget_erased()
        else:
            self._windows.pop(name, None)

    def _forget_untraced(self, channel: str | int | None) -> None:
        """State of an earlier format may have the words of a message, but not the message."""
        for name in self._store.untraced(_channel(channel)):
            self._window(name).forget_erased()


def _registered(speakers: Iterable[str] | Mapping[str, str | Iterable[str]]) -> Names:
    """Read the `speakers` of `Threader.live`."""
    if not isinstance(speakers, Mapping):
        speakers = {name: name for name in ([speakers] if isinstance(speakers, str) else speakers)}
    return {
        str(who): ((names,) if isinstance(names, str) else tuple(names)) or (str(who),)
        for who, names in speakers.items()
    }


def _channel(name: str | int | None) -> str:
    return DEFAULT_CHANNEL if name in (None, "") else str(name)


def _standing(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.change != Change.DELETED]


def _checked(message: Message) -> Message:
    """Return a copy that has a channel. Making it checks the fields that were set afterwards."""
    if not isinstance(message, Message):
        raise InputError(f"expected an unbraid.Message, not {type(message).__name__}")
    if not isinstance(message.meta, dict | None):
        raise InputError(f"a message's meta must be a dict, not {type(message.meta).__name__}")
    return replace(message, channel=_channel(message.channel), meta=message.meta or {})


def _fit(messages: list[Message], room: int) -> int:
    """Cut the texts to fit, the shortest least, and return the room that is left."""
    for index, message in enumerate(sorted(messages, key=lambda each: len(each.text))):
        message.text = message.text[: room // (len(messages) - index)]
        room -= len(message.text)
    return room
