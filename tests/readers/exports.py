"""One short conversation in every format, and helpers that the tests share."""

# ruff: noqa: C408

import io
import json
import tarfile
import zipfile

import openpyxl
import pyarrow
from pyarrow import parquet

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


def snowflake(seconds):
    return (int(seconds * 1000) - 1420070400000) << 22


def discord_page(*messages, path="Office / kitchen"):
    """`messages` are (id, (author, id) or None, the HTML after the header)."""
    page = (
        "<!DOCTYPE html><html lang=en><head><meta charset=utf-8></head><body>\n<div class=preamble>"
        '<img class=preamble__guild-icon src="https://cdn.example/icons/1/a.png">'
        f"<div class=preamble__entry>Work</div><div class=preamble__entry>{path}</div></div>\n"
        '<div class="chatlog">\n'
    )
    header = "<div class=chatlog__header><span class=chatlog__author title={0} data-user-id={1}>"
    for id, author, html in messages:
        page += f"<div class=chatlog__message-container data-message-id={id}>"
        page += (header + "{0}</span></div>").format(*author) if author else ""
        page += f"{html}</div>\n"
    return page + "</div>\n"


def discord_content(html):
    return f"<div class=chatlog__content><span class=chatlog__markdown-preserve>{html}</span></div>"


def telegram_page(*messages):
    """`messages` are (id, sender, HTML). A sender of None goes on, and "" is a notice."""
    page = (
        '<!DOCTYPE html>\n<html>\n<body>\n<div class="page_wrap">\n<div class="page_header">\n'
        '<div class="text bold">\nTea\n</div>\n</div>\n<div class="page_body chat_page">\n'
    )
    for id, sender, html in messages:
        kind = {None: "default joined", "": "service"}.get(sender, "default")
        page += f'<div class="message {kind}" id="message{id}">\n<div class="body">\n'
        if sender != "":
            stamp = f"04.03.2024 10:{id % 60:02}:00 UTC+02:00"
            page += f'<div class="pull_right date details" title="{stamp}">\n10:00\n</div>\n'
        page += f'<div class="from_name">\n{sender}\n</div>\n' if sender else ""
        page += f"{html}\n</div>\n</div>\n"
    return page + "</div>\n</div>\n</body>\n</html>\n"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def parquet_file(**columns):
    parquet.write_table(pyarrow.table(columns), buffer := io.BytesIO())
    return buffer.getvalue()


BINARY_EXPORTS = {
    "xlsx": workbook(Chat=[("user", "text"), *SAID]),
    "parquet": parquet_file(user=[who for who, _ in SAID], text=[text for _, text in SAID]),
}
EXPORTS = {
    "zoom": _text("", "10:3{}:00 From {} to Everyone:\n\t{}"),
    "discord-html": discord_page(
        *_each(
            lambda i, who, text: (
                snowflake(START + 60 * i),
                (who, ord(who[0])),
                discord_content(text),
            )
        )
    ),
    "telegram-html": telegram_page(
        *_each(lambda i, who, text: (i + 1, who, f'<div class="text">\n{text}\n</div>'))
    ),
    "discord-api": _document(
        _each(
            lambda i, who, text: dict(
                id=f"9{i}",
                type=0,
                channel_id="2",
                timestamp=f"{_time(i)}+00:00",
                content=text,
                author=dict(id=str(ord(who[0])), username=who),
            )
        )
    ),
    "teams": _document(
        _each(
            lambda i, who, text: {
                "id": f"9{i}",
                "chatId": "19:a",
                "createdDateTime": f"{_time(i)}Z",
                "from": dict(user=dict(id=str(ord(who[0])), displayName=who)),
                "body": dict(contentType="html", content=f"<p>{text}</p>"),
            }
        )
    ),
    "google-chat": _document(
        dict(
            messages=_each(
                lambda i, who, text: dict(
                    creator=dict(name=who, email=f"{who}@example.org"),
                    created_date=f"Thursday, March 14, 2024 at 10:3{i}:00 AM UTC",
                    text=text,
                    topic_id=f"t{i}",
                    message_id=f"S/t{i}/t{i}",
                )
            )
        )
    ),
    "messenger": _document(
        dict(
            messages=_each(
                lambda i, who, text: dict(
                    sender_name=who, timestamp_ms=1000 * (START + 60 * i), content=text
                )
            )[::-1],
            title="Kitchen",
            thread_path="inbox/kitchen_1",
        )
    ),
    "zulip": _document(
        _each(
            lambda i, who, text: dict(
                id=i + 1,
                sender_full_name=who,
                content=f"<p>{text}</p>",
                timestamp=START + 60 * i,
                display_recipient="kitchen",
                stream_id=7,
                subject="tea",
            )
        )
    ),
    "mattermost": json_lines(
        *_each(
            lambda i, who, text: dict(
                type="post",
                post=dict(
                    channel="kitchen", user=who, message=text, create_at=1000 * (START + 60 * i)
                ),
            )
        )
    ),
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
    "vtt": _text("WEBVTT\n", "\n{0}\n00:0{0}:00.000 --> 00:0{0}:02.000\n<v {1}>{2}</v>"),
    "line": _text("Chat history in Tea\n\nThu, 14/03/2024\n", "10:3{0}\t{1}\t{2}"),
    "kakaotalk": _text(
        "Tea with KakaoTalk Chats\nDate Saved : 2024-03-15\n\n--- Thursday, March 14, 2024 ---\n",
        "[{1}] [10:3{0} AM] {2}",
    ),
    "qq": "".join(
        _each(lambda i, who, text: f"2024-03-14 10:3{i}:00 {who}({ord(who[0])}000)\n{text}\n\n")
    ),
    "signal": json_lines(
        dict(version="1", backupTimeMs=f"{START + 600}000"),
        *_each(
            lambda i, who, _: dict(recipient=dict(id=i + 1, contact=dict(profileGivenName=who)))
        ),
        dict(chat=dict(id="1", recipientId="1")),
        *_each(
            lambda i, _, text: dict(
                chatItem=dict(
                    chatId="1",
                    authorId=i + 1,
                    dateSent=f"{START + 60 * i}000",
                    standardMessage=dict(text=dict(body=text)),
                )
            )
        ),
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
