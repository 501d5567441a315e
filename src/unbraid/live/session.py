"""Thread messages one at a time, as a bot sees them."""

import json
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

from unbraid.chat import Message
from unbraid.chat.identity import DEFAULT_CHANNEL, Identifier, scope
from unbraid.errors import InputError
from unbraid.live import is_for
from unbraid.live.naming import registered
from unbraid.live.store import LiveStore, as_text
from unbraid.live.window import LiveWindow, Step, from_stored, to_stored
from unbraid.models.runner import Model
from unbraid.settings import require
from unbraid.threader.options import LinkOptions
from unbraid.threader.resolver import Resolver

_EDITED, _DELETED = 1, 2


class _Entry(NamedTuple):
    """A stored message. One that was skipped has no step; `change` is 0, _EDITED or _DELETED."""

    serial: int
    scope: str | None
    message: Message
    step: Step | None
    change: int


class LiveThreader:
    """Links each message at once and for good. Get one from `Threader.live`.

    Any thread or task may call it: calls take turns, and one that fails changes nothing. Its
    state is bounded, and holds the text of recent messages, so keep it as private as the chat.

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
        self._model, self._options, self.speakers = model, options, registered(speakers)
        self._store, self.max_channels = LiveStore(state, durable=durable), max_channels
        skips = options.skips if options.skip else None
        self._identify = Identifier(self._store, whole=False, skips=skips)
        self._resolver = Resolver(model.config.decoding, self._store, options)
        self._lock = threading.Lock()
        # The longest idle first. A window is None until it is needed.
        self._windows: dict[str, LiveWindow | None] = dict.fromkeys(self._store.scopes())
        self._touched: set[str] = set()

    def push(self, message: Message) -> Message:
        """Return a copy of the message with its parent, its thread and whom it is for.

        The same id, speaker and text again get the first answer, so a push is safe to retry. A
        message that is skipped comes back with no links.
        """
        message, store = _checked(message), self._store
        with self._turn():
            if earlier := self._first_answer(message):
                return earlier
            name = store.scope = scope(message)
            store.serial, window = store.next_serial(), self._window(name)
            linked, step = self._identify(message), None
            if not self._options.skips(linked):
                step = json.dumps(window.link(linked, self._resolver))
                roster = window.channel.history.roster
                linked.meant_for = is_for.judge(linked, window.recent, roster, self.speakers)
                window.recent.append(replace(linked))
            names = linked.channel, linked.id, message.id or linked.id, linked.thread
            row = store.serial, name, *names, to_stored(linked), step
            store.run("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)", *row)
            window.save(if_due=True)
            self._windows[name] = self._windows.pop(name)
            while len(self._windows) > self.max_channels:
                store.forget(idle := next(iter(self._windows)))
                del self._windows[idle]
            store.sweep()
        return linked

    def context(
        self, id: str | int, *, channel: str | int | None = None, max_chars: int | None = None
    ) -> list[Message]:
        """Return a message's thread so far, oldest first. It is empty if the id is not known.

        Args:
            max_chars: The most text in all. The message itself and the thread's opening always
                stay, cut short if need be, and then as many of the latest as fit.
        """
        require(max_chars is None or max_chars >= 1, "max_chars must be at least 1")
        with self._turn():
            if not (entry := self._find(id, channel)):
                return []
            query = "SELECT serial, record FROM messages WHERE channel = ? AND thread = ?"
            query += f" AND change != {_DELETED} ORDER BY serial"
            thread = entry.message.channel, entry.message.thread
            kept = {n: from_stored(r) for n, r in self._store.run(f"{query} LIMIT 1", *thread)}
            kept[entry.serial] = entry.message
            room = float("inf") if max_chars is None else _fit(list(kept.values()), max_chars)
            for serial, record in self._store.run(f"{query} DESC", *thread):
                if serial not in kept:
                    if (room := room - len((message := from_stored(record)).text)) < 0:
                        break
                    kept[serial] = message
        return [kept[serial] for serial in sorted(kept)]

    def edit(self, message: Message) -> Message | None:
        """Replace the text of the message with this channel and id, and add to its `meta`.

        Returns:
            The message, with the links that it had and `is_for` judged again. None if it is not
            known.
        """
        message = _checked(message)
        if message.id is None:
            raise InputError("an edit needs the id of the message that it changes")
        meta = message.meta | {"edited": True}
        return self._change(message.id, message.channel, message.text, meta, _EDITED)

    def delete(self, id: str | int, *, channel: str | int | None = None) -> bool:
        """Erase a message's text and `meta`, and return whether it was known.

        Its id and links stay, so its replies keep their thread.
        """
        return self._change(id, channel, "", {}, _DELETED) is not None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a copy of the state, whole or not at all, for `Threader.live(state=path)`."""
        with self._lock:
            self._store.save(Path(path))

    def close(self) -> None:
        """Let go of the state, so that another live threader can open it."""
        with self._lock:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def people(self) -> list[tuple[str, str]]:
        """Return the ids and names that `remember` was given, in order. Pseudonyms rest on it."""
        with self._turn():
            rows = self._store.run("SELECT person, name FROM people ORDER BY rowid")
            return [(as_text(person), as_text(name)) for person, name in rows]

    def remember(self, person: str, name: str) -> None:
        with self._turn():
            self._store.run("INSERT OR IGNORE INTO people VALUES (?, ?)", person, name)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Hold the lock for one transaction. If it fails, its windows will be loaded again."""
        with self._lock:
            self._touched.clear()
            try:
                with self._store.transaction():
                    yield
            except BaseException:
                if self._touched:
                    sound = {n: w for n, w in self._windows.items() if n not in self._touched}
                    self._windows = {name: sound.get(name) for name in self._store.scopes()}
                raise

    def _window(self, name: str) -> LiveWindow:
        self._touched.add(name)
        window = self._windows[name] = self._windows.get(name) or LiveWindow(
            name, self._store, self._model, self._options, self.speakers
        )
        return window

    def _entries(self, given_id: str | None, channel: str | None) -> Iterator[_Entry]:
        """Yield the messages that were pushed with this id. All but the first were renamed."""
        query = "SELECT serial, scope, record, step, change FROM messages"
        query += " WHERE channel = ? AND given_id = ?"
        for serial, name, record, step, change in self._store.run(query, channel, given_id):
            step = step and Step(*json.loads(step))
            yield _Entry(serial, name and as_text(name), from_stored(record), step, change)

    def _find(self, id: str | int, channel: str | int | None) -> _Entry | None:
        id, channel = str(id), DEFAULT_CHANNEL if channel in (None, "") else str(channel)
        entries = chain(self._entries(id, channel), self._entries(id.rpartition("~")[0], channel))
        return next((e for e in entries if e.message.id == id and e.change != _DELETED), None)

    def _first_answer(self, message: Message) -> Message | None:
        """A changed message's first text is gone, so there its id and speaker are enough."""
        for entry in self._entries(message.id, message.channel):
            first = entry.message
            if first.speaker_id == message.speaker_id and (
                entry.change or first.text == message.text
            ):
                return first
        return None

    def _change(
        self,
        id: str | int,
        channel: str | int | None,
        text: str,
        meta: dict[str, object],
        change: int,
    ) -> Message | None:
        with self._turn():
            if not (entry := self._find(id, channel)):
                return None
            old, step = entry.message, entry.step
            new = replace(old, text=text, meta=meta and old.meta | meta)
            window = self._window(entry.scope) if entry.scope and step else None
            if window and step:
                step = window.rewrite(old, step, text)
                if change == _EDITED:
                    recent, roster = window.before(entry.serial), window.channel.history.roster
                    new.meant_for = is_for.judge(new, recent, roster, self.speakers)
            elif step:
                step = step._replace(text=None)
            row = to_stored(new), step and json.dumps(step), change, entry.serial
            query = "UPDATE messages SET record = ?, step = ?, change = ? WHERE serial = ?"
            self._store.run(query, *row)
            if window:
                window.reload_recent()
                # The snapshot before had the old words, and a replay would not give this window.
                window.save()
        with self._lock:
            self._store.purge()
        return new


def _checked(message: Message) -> Message:
    """Return a copy that has a channel. Making it checks the fields that were set afterwards."""
    if not isinstance(message, Message):
        raise InputError(f"expected an unbraid.Message, not {type(message).__name__}")
    if not isinstance(message.meta, dict | None):
        raise InputError(f"a message's meta must be a dict, not {type(message.meta).__name__}")
    channel = DEFAULT_CHANNEL if message.channel in (None, "") else message.channel
    return replace(message, channel=channel, meta=message.meta or {})


def _fit(messages: list[Message], room: int) -> int:
    """Cut the texts to fit, the shortest least, and return the room that is left."""
    for index, message in enumerate(sorted(messages, key=lambda each: len(each.text))):
        message.text = message.text[: room // (len(messages) - index)]
        room -= len(message.text)
    return room
