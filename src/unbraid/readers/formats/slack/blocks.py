"""All that a Slack message shows, from its text, blocks and attachments, in Slack's own markup."""

import html
import re
from collections.abc import Iterator

from unbraid.readers.parsing.content import paragraphs, quoted, strings_under, unescaped
from unbraid.readers.parsing.json_values import Record, as_list, as_text, body, dig, records_in

# The markup for each kind of element, and the field that it is made from.
_INLINE = {
    "user": ("<@{}>", "user_id"),
    "channel": ("<#{}>", "channel_id"),
    "usergroup": ("<!subteam^{}>", "usergroup_id"),
    "broadcast": ("<!{}>", "range"),
    "emoji": (":{}:", "name"),
}
_RUNS = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
_CONTROLS = ("accessory", "actions", "element")
_NO_LETTERS = re.compile(r"[\W_]+")
# Until 2018 Slack wrote a sentence of its own before the comment on a file.
_ABOUT_A_FILE = re.compile(
    r"^<@[^<>]+> (?:\w+ a file: <[^<>]+>(?: and commented: )?"
    r"|commented on <@[^<>]+>[’']s file <[^<>]+>: )"
)
_BOLD_LABEL = re.compile(r"^\*([^*\n]+)\*\s*")


def shown(record: Record) -> str:
    """Return the message's text. The preview of a link is left out, unless there is no other."""
    text = body(record.get("text"))
    if as_text(record.get("subtype")).startswith("file_"):
        text = _ABOUT_A_FILE.sub("", text)
    # A person's `text` repeats the `rich_text`, but not a table. A bot's may be only a summary.
    more = [_block(block) for block in records_in(record.get("blocks")) if not _says(text, block)]
    for attachment in records_in(record.get("attachments")):
        if is_shared_message(attachment):
            more.append(quoted(_shared(attachment) or _fallback(attachment)))
        elif not (text and attachment.keys() & {"from_url", "original_url", "app_unfurl_url"}):
            more.append(paragraphs(*_attachment(attachment)) or _fallback(attachment))
    for file in records_in([*as_list(record.get("files")), record.get("file")]):
        # A snippet is typed or pasted into Slack, and the export has its start.
        if file.get("mode") == "snippet":
            more.append(_escaped(as_text(file.get("preview"))))
        if (comment := as_text(dig(file, "initial_comment", "comment"))) not in text:
            more.append(comment)
    return paragraphs(text, *(part for part in more if part != text))


def _says(text: str, block: Record) -> bool:
    """Tell whether `text` has all the words of a `rich_text` block, whatever its markup."""
    if not text or block.get("type") != "rich_text":
        return False
    letters, at = _NO_LETTERS.sub("", unescaped(text)), 0
    for piece in strings_under(block, {"text"}):
        if (at := letters.find(_NO_LETTERS.sub("", piece), at)) < 0:
            return False
    return True


def _shared(attachment: Record) -> str:
    found = (
        dig(each, "message", "blocks") for each in records_in(attachment.get("message_blocks"))
    )
    blocks = [block for each in (attachment.get("blocks"), *found) for block in as_list(each)]
    return shown({"text": as_text(attachment.get("text")), "blocks": blocks})


def _fallback(attachment: Record) -> str:
    text = as_text(attachment.get("fallback"))
    return "" if text == "[no preview available]" else text


def is_shared_message(attachment: Record) -> bool:
    """Tell whether an attachment is another message, which was shared or linked to."""
    return bool(attachment.get("is_share") or attachment.get("is_msg_unfurl"))


def _attachment(attachment: Record) -> Iterator[str]:
    yield from (as_text(attachment.get(name)) for name in ("pretext", "title", "text"))
    for field in records_in(attachment.get("fields")):
        yield f"{as_text(field.get('title'))} {as_text(field.get('value'))}".strip()
    yield from map(_block, records_in(attachment.get("blocks")))


def _block(block: Record) -> str:
    kind = as_text(block.get("type"))
    if kind in _INLINE:
        return _INLINE[kind][0].format(as_text(block.get(_INLINE[kind][1])))
    if kind == "link":
        return f"<{as_text(block.get('url'))}|{_escaped(as_text(block.get('text')))}>"
    if kind in ("text", "raw_text", "raw_number"):
        return _escaped(as_text(block.get("text"), block.get("value")))
    if kind == "actions":
        return ""
    parts: list[str] = []
    # Slack keeps adding kinds of block, so words are looked for in all that is not a control.
    for name, value in block.items():
        if name == "rows":
            parts += (" | ".join(map(_block, records_in(row))) for row in as_list(value))
        elif name == "fields":
            parts += (_BOLD_LABEL.sub(r"\1 ", _block(field)) for field in records_in(value))
        elif name in ("text", "title", "caption") and isinstance(value, str):
            parts.append(value)
        elif name not in _CONTROLS:
            parts += map(_block, records_in(as_list(value) or [value]))
    return "".join(parts) if kind in _RUNS else paragraphs(*parts)


def _escaped(text: str) -> str:
    """An element holds what was typed, which must not be taken for markup."""
    return html.escape(text, quote=False)
