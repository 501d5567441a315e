"""A small invented chat whose threads are given, and what a test needs to look inside an index."""

import datetime as dt
import sqlite3
from contextlib import closing

from unbraid import Message

THREADS = {
    "backup": [
        ("ana", "How do I restore last night's backups? I cannot find the command."),
        ("bo", "Run pg_restore with the file from the backups folder."),
        ("ana", "That worked, thanks!"),
    ],
    "cafe": [("cy", "Does anyone know how to get the Café wifi to work? It keeps dropping.")],
    "zh": [("dee", "三楼的打印机又坏了"), ("eli", "猫在睡觉")],
    "th": [("fay", "เครื่องพิมพ์เสียอีกแล้ว")],
    "ko": [("gus", "프린터가 고장났어요")],
    "ru": [("ira", "Мы заказали новые мониторы")],
}
#: Each thread has a day of its own, from 1 March 2026 on.
CHAT = [
    Message(
        speaker,
        text,
        channel="help",
        id=f"{name}{n or ''}",
        thread=name,
        time=dt.datetime(2026, 3, day, 9, n, tzinfo=dt.UTC),
        meta={"permalink": f"https://chat.example/{name}/{n}"},
    )
    for day, (name, lines) in enumerate(THREADS.items(), 1)
    for n, (speaker, text) in enumerate(lines)
]


def rows(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


def contents(path):
    """All that a search can depend on."""
    tables = "channels", "messages", "words", "vectors"
    return {table: rows(path, f"SELECT rowid, * FROM {table} ORDER BY 1") for table in tables}


def texts(path):
    return [text for (text,) in rows(path, "SELECT text FROM messages")]
