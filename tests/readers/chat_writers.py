"""Write any chat as each platform's exporter would. A new format is one entry in `WRITERS`."""

# ruff: noqa: C408

import csv
import html
import io
import json
import re
from collections.abc import Callable
from typing import NamedTuple

from readers.exports import (
    START,
    discord_content,
    discord_page,
    json_lines,
    parquet_file,
    snowflake,
    telegram_page,
    workbook,
)


class Said(NamedTuple):
    """One message. `index` is below 10, and `user` is a number that only its speaker has."""

    index: int
    user: int
    speaker: str
    text: str

    @property
    def clock(self):
        return f"10:3{self.index}"

    @property
    def iso(self):
        return f"2024-03-14T{self.clock}:00"

    @property
    def epoch(self):
        return START + 60 * self.index


class Writer(NamedTuple):
    """`write` turns a list of `Said` into a file's content: text, bytes, or a value for JSON.

    `name` and `text` give the nearest thing that the format can hold, where it has no escape.
    """

    write: Callable
    name: Callable[[str], str] = str
    text: Callable[[str], str] = str


def lines(line, header=""):
    """Return a `write` that puts `line(said)` and a line feed for each message."""
    return lambda chat: header + "".join(f"{line(said)}\n" for said in chat)


def records(record, wrap=list):
    """Return a `write` that gives `wrap` the list of `record(said)`."""
    return lambda chat: wrap([record(said) for said in chat])


def off_the_margin(header):
    """Return a `text` for a format in which any line that starts like `header` is a message."""
    return lambda text: re.sub(rf"(?<=[\r\n])(?={header})", "> ", text)


def _on_lines(found):
    return json_lines(*found)


def _table(chat, header, row, **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows([header, *map(row, chat)])
    return buffer.getvalue()


def _plain_table(**dialect):
    return lambda chat: _table(
        chat, ("time", "user", "text"), lambda s: (s.iso, s.speaker, s.text), **dialect
    )


def _discord_csv(chat):
    header = ("AuthorID", "Author", "Date", "Content", "Attachments", "Reactions")
    return _table(
        chat, header, lambda s: (s.user, s.speaker, s.iso, s.text, "", ""), quoting=csv.QUOTE_ALL
    )


def _escaped(text):
    return html.escape(text, quote=False)


def _html(text):
    return re.sub(r"\r?\n", "<br>", html.escape(text))


def _as_meta_writes(text):
    return text.encode().decode("latin-1")


def _zoom(said):
    # Zoom indents after each line feed, but writes a pasted carriage return as it came.
    return f"{said.clock}:00 From {said.speaker} to Everyone:\n\t" + said.text.replace("\n", "\n\t")


def _discord_html(said):
    author = f'"{html.escape(said.speaker)}"', said.user
    page = discord_page((snowflake(said.epoch), author, discord_content(html.escape(said.text))))
    return page.replace(f">{author[0]}<", f">{html.escape(said.speaker)}<")


def _discord_page(chat):
    head = discord_page().removesuffix("</div>\n")
    parts = (_discord_html(said).removeprefix(head).removesuffix("</div>\n") for said in chat)
    return f"{head}{''.join(parts)}</div>\n"


def _line(said):
    """As iOS writes it, with several lines in quotation marks."""
    is_long = re.search(r"[\r\n]", said.text)
    text = '"{}"'.format(said.text.replace('"', '""')) if is_long else said.text
    return f"{said.clock}\t{said.speaker}\t{text}"


def _cue(said):
    """A cue ends at a blank line. These are a minute apart, so that each is a turn."""
    text = re.sub(r"\s*[\r\n]\s*", "\n", html.escape(said.text).strip())
    start = f"00:0{said.index}:0"
    return f"\n{start}0.000 --> {start}1.000\n<v {html.escape(said.speaker)}>{text}</v>"


def _signal(chat):
    people = {s.user: dict(profileGivenName=s.speaker) for s in chat}
    items = (
        dict(
            chatId="1",
            authorId=s.user,
            dateSent=f"{s.epoch}000",
            standardMessage=dict(text=dict(body=s.text)),
        )
        for s in chat
    )
    return json_lines(
        dict(version="1", backupTimeMs="1"),
        *(dict(recipient=dict(id=id, contact=contact)) for id, contact in people.items()),
        dict(chat=dict(id="1", recipientId=chat[0].user)),
        *(dict(chatItem=item) for item in items),
    )


WRITERS = {
    "jsonl": Writer(records(lambda s: dict(speaker=s.speaker, text=s.text), _on_lines)),
    "json": Writer(records(lambda s: dict(user=s.speaker, message=s.text, date=s.iso))),
    "csv": Writer(_plain_table()),
    # Where every line of a quoted cell has every column, the lines are taken for rows.
    "tsv": Writer(_plain_table(delimiter="\t"), text=lambda text: text.replace("\t", " ")),
    "parquet": Writer(
        lambda chat: parquet_file(user=[s.speaker for s in chat], text=[s.text for s in chat])
    ),
    "xlsx": Writer(
        lambda chat: workbook(Chat=[("user", "text"), *((s.speaker, s.text) for s in chat)]),
        # XML has no control characters.
        text=lambda text: re.sub("[\v\f]", " ", text),
    ),
    "irc": Writer(
        lines(lambda s: f"[{s.clock}] <{s.speaker}> {s.text}"),
        name=lambda name: re.sub(r"\W", "_", name),
        # The protocol ends a message at a line feed.
        text=lambda text: off_the_margin(r"\S")(text.replace("\n", " ")),
    ),
    "whatsapp": Writer(
        lines(lambda s: f"14/03/2024, {s.clock} - {s.speaker}: {s.text}"),
        text=off_the_margin(r"\s?\[?\d+/"),
    ),
    "line": Writer(lines(_line, "[LINE] Chat history in Tea\n\nThu, 14/03/2024\n")),
    "kakaotalk": Writer(
        lines(
            lambda s: f"2024. 3. 14. 오전 {s.clock}, {s.speaker} : {s.text}",
            "차 카카오톡 대화\n저장한 날짜 : 2024. 3. 15.\n\n",
        ),
        text=off_the_margin(r"2024\."),
    ),
    "qq": Writer(
        lines(
            lambda s: f"2024-03-14 {s.clock}:00 {s.speaker}({s.user}01)\n{s.text}\n",
            "{0}\n消息对象:茶\n{0}\n\n".format("=" * 64),
        ),
        text=off_the_margin(r"2024-.*\(\d+\)"),
    ),
    "vtt": Writer(lines(_cue, "WEBVTT\n")),
    "signal": Writer(_signal),
    "zoom": Writer(lines(_zoom)),
    "discord-csv": Writer(_discord_csv),
    "discord-html": Writer(_discord_page),
    "telegram-html": Writer(
        lambda chat: telegram_page(
            *(
                (
                    s.index + 1,
                    html.escape(s.speaker),
                    f'<div class="text">\n{_html(s.text)}\n</div>',
                )
                for s in chat
            )
        )
    ),
    "discord": Writer(
        records(
            lambda s: dict(
                id=f"9{s.index}",
                type="Default",
                timestamp=f"{s.iso}+00:00",
                content=s.text,
                author=dict(id=str(s.user), name=s.speaker),
            ),
            lambda found: dict(guild=dict(id="1"), channel=dict(id="2", name="a"), messages=found),
        )
    ),
    "discord-api": Writer(
        records(
            lambda s: dict(
                id=f"9{s.index}",
                channel_id="2",
                timestamp=f"{s.iso}+00:00",
                content=s.text,
                author=dict(id=str(s.user), username=s.speaker),
            )
        )
    ),
    "telegram": Writer(
        records(
            lambda s: {
                "id": s.index + 1,
                "type": "message",
                "date": s.iso,
                "from": s.speaker,
                "from_id": f"user{s.user}",
                "text": [s.text[:3], dict(type="bold", text=s.text[3:])],
            },
            lambda found: dict(name="a", type="private_group", id=5, messages=found),
        )
    ),
    "slack": Writer(
        records(
            lambda s: dict(
                type="message",
                user=f"U{s.user}",
                user_profile=dict(display_name=s.speaker),
                ts=f"{s.epoch}.000100",
                text=_escaped(s.text),
                blocks=[
                    dict(
                        type="rich_text",
                        elements=[
                            dict(
                                type="rich_text_section", elements=[dict(type="text", text=s.text)]
                            )
                        ],
                    )
                ],
            )
        )
    ),
    "teams": Writer(
        records(
            lambda s: {
                "id": f"9{s.index}",
                "chatId": "19:a",
                "createdDateTime": f"{s.iso}Z",
                "from": dict(user=dict(id=str(s.user), displayName=s.speaker)),
                "body": dict(contentType="html", content=f"<p>{_html(s.text)}</p>"),
            }
        )
    ),
    "google-chat": Writer(
        records(
            lambda s: dict(
                creator=dict(name=s.speaker, email=f"{s.user}@example.org"),
                created_date=f"Thursday, March 14, 2024 at {s.clock}:00 AM UTC",
                text=s.text,
                topic_id=f"t{s.index}",
                message_id=f"S/t{s.index}/t{s.index}",
            ),
            lambda found: dict(messages=found),
        )
    ),
    "messenger": Writer(
        records(
            lambda s: dict(
                sender_name=_as_meta_writes(s.speaker),
                timestamp_ms=1000 * s.epoch,
                content=_as_meta_writes(s.text),
            ),
            lambda found: json.dumps(dict(messages=found[::-1], title="a", thread_path="inbox/a")),
        )
    ),
    "matrix": Writer(
        records(
            lambda s: dict(
                type="m.room.message",
                event_id=f"${s.index}",
                sender=f"@{s.speaker}:example.org",
                origin_server_ts=1000 * s.epoch,
                content=dict(msgtype="m.text", body=s.text),
            )
        )
    ),
    "zulip": Writer(
        records(
            lambda s: dict(
                id=s.index + 1,
                sender_full_name=s.speaker,
                content=f"<p>{_html(s.text)}</p>",
                timestamp=s.epoch,
                display_recipient="a",
                subject="b",
            )
        )
    ),
    "mattermost": Writer(
        records(
            lambda s: dict(
                type="post",
                post=dict(channel="a", user=s.speaker, message=s.text, create_at=1000 * s.epoch),
            ),
            _on_lines,
        )
    ),
    "reddit": Writer(
        records(
            lambda s: dict(
                id=f"c{s.index}",
                link_id="t3_p",
                parent_id="t3_p",
                author=s.speaker,
                body=_escaped(s.text),
                created_utc=s.epoch,
            ),
            _on_lines,
        )
    ),
    "convokit": Writer(
        records(
            lambda s: {
                "id": f"u{s.index}",
                "conversation_id": "u0",
                "reply-to": "u0" if s.index else None,
                "speaker": s.speaker,
                "text": s.text,
            },
            _on_lines,
        )
    ),
}
