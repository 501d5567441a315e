"""One short conversation in every format, and helpers that the tests share."""

# ruff: noqa: C408

import io
import json
import tarfile
import zipfile

SAID = [
    ("ana", "is the kettle on?"),
    ("björn", "yes, since noon"),
    ("cyril", "tea for me too"),
    ("ana", "three cups then"),
]
START = 1710412200  # 2024-03-14 10:30:00 UTC
_ROWS = [(index, *pair) for index, pair in enumerate(SAID)]


def said(messages):
    return [(message.speaker, message.text) for message in messages]


def fields(messages, *names):
    """Return one field of each message, or a tuple of several."""
    rows = [tuple(message.to_record()[name] for name in names) for message in messages]
    return rows if len(names) > 1 else [value for (value,) in rows]


def json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content.encode())
            archive.addfile(info, io.BytesIO(content.encode()))
    return buffer.getvalue()


def _document(value):
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def _time(index):
    return f"2024-03-14T10:3{index}:00"


def _each(record):
    return [record(*row) for row in _ROWS]


def _text(header, line):
    return header + "".join(line.format(*row) + "\n" for row in _ROWS)


EXPORTS = {
    "irc": _text("", "[10:3{}] <{}> {}"),
    "whatsapp": _text("", "14/03/2024, 10:3{} - {}: {}"),
    "csv": _text("id,author,timestamp,content\n", '{0},{1},2024-03-14 10:3{0}:00,"{2}"'),
    "tsv": _text("user\ttime\ttext\n", "{1}\t2024-03-14T10:3{0}:00Z\t{2}"),
    "discord-csv": _text(
        "AuthorID,Author,Date,Content,Attachments,Reactions\n",
        '"7{0}","{1}#0042","14-Mar-24 10:3{0} AM","{2}","",""',
    ),
    "jsonl": json_lines(*_each(lambda i, who, text: dict(speaker=who, text=text, time=_time(i)))),
    "json": _document(_each(lambda i, who, text: dict(user=who, message=text, date=_time(i)))),
    "slack": _document(
        _each(
            lambda i, who, text: dict(
                type="message",
                user=f"U{len(who)}{who[0].upper()}",
                user_profile=dict(display_name=who),
                text=text,
                ts=f"{START + 60 * i}.000100",
            )
        )
    ),
    "discord": _document(
        dict(
            guild=dict(id="1", name="Office"),
            channel=dict(id="2", type="GuildTextChat", name="kitchen"),
            messages=_each(
                lambda i, who, text: dict(
                    id=f"9{i}",
                    type="Default",
                    timestamp=f"{_time(i)}+00:00",
                    content=text,
                    author=dict(id=str(ord(who[0])), name=who),
                )
            ),
        )
    ),
    "telegram": _document(
        dict(
            name="Kitchen",
            type="private_group",
            id=5,
            messages=_each(
                lambda i, who, text: {
                    "id": i + 1,
                    "type": "message",
                    "date": _time(i),
                    "from": who,
                    "from_id": f"user{ord(who[0])}",
                    "text": text,
                }
            ),
        )
    ),
    "matrix": _document(
        dict(
            room_name="Kitchen",
            exported_by="ana",
            messages=_each(
                lambda i, who, text: dict(
                    type="m.room.message",
                    event_id=f"${i}",
                    sender=f"@{who}:example.org",
                    origin_server_ts=1000 * (START + 60 * i),
                    content=dict(msgtype="m.text", body=text),
                )
            ),
        )
    ),
    "reddit": json_lines(
        *_each(
            lambda i, who, text: dict(
                id=f"c{i}",
                link_id="t3_p",
                parent_id=f"t1_c{i - 1}" if i else "t3_p",
                author=who,
                body=text,
                created_utc=START + 60 * i,
            )
        )
    ),
    "convokit": json_lines(
        *_each(
            lambda i, who, text: {
                "id": f"u{i}",
                "conversation_id": "u0",
                "reply-to": f"u{i - 1}" if i else None,
                "speaker": who,
                "text": text,
                "timestamp": START + 60 * i,
            }
        )
    ),
}
