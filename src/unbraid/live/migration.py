"""Read live state of earlier formats into an empty store."""

import json
import re
import sqlite3
from dataclasses import replace
from typing import Any

from unbraid.chat import Message
from unbraid.chat.database import as_text
from unbraid.chat.identity import scope
from unbraid.live.entries import Change, Entry, Step
from unbraid.live.store import LiveStore


def from_format_1(state: dict[str, Any], store: LiveStore) -> None:
    """Import a JSON document that has ids and windows, but no text."""
    for key, value in state["ids"].items():
        store[key] = value
    for serial, (name, channel) in enumerate(state["channels"].items(), -len(state["channels"])):
        store.touch(name, serial)
        store.put_snapshot(name, 0, True, json.dumps({"model": state["model"], "channel": channel}))
    # It does not say who had each pseudonym, so nobody else may get one of those.
    taken = re.findall(r'"anon(\d{1,6})"', json.dumps(state["ids"]))
    for number in range(1, max(map(int, taken), default=0) + 1):
        store.add_person(f"anon{number}", f"anon{number}")


def from_format_2(old: sqlite3.Connection, store: LiveStore) -> None:
    """Import a database in which a channel that lost its window has rows with no scope."""
    for table in ("ids", "people"):
        for row in old.execute(f"SELECT * FROM {table}"):
            store.database.execute(f"INSERT INTO {table} VALUES (?{', ?' * (len(row) - 1)})", row)
    for place, (name, serial, snapshot) in enumerate(old.execute("SELECT * FROM windows")):
        store.touch(as_text(name), -place)
        if snapshot:
            store.put_snapshot(as_text(name), serial, True, snapshot.decode())
    query = "SELECT serial, scope, given_id, record, step, change FROM messages ORDER BY serial"
    for serial, name, given_id, record, step, change in old.execute(query):
        message = Message(**json.loads(record))
        if change == Change.DELETED:
            message = replace(message, meant_for={})
        entry = Entry(serial, as_text(name) if name else scope(message), as_text(given_id), message)
        if name and step:
            position, _, label, result = json.loads(step)
            entry.step = Step(position, label, result)
        store.put(replace(entry, change=change))
        store.touch(entry.scope, serial)
