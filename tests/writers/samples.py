"""Small chats for the writers' tests."""

import json
from collections.abc import Iterator

from unbraid.chat import Message

HOSTILE = [
    "</script><script>window.hacked = 1</script>",
    "<!--<script>",
    '"><img src=x onerror="window.hacked = 1">',
    "{{ 7 * 7 }} {% raw %} ${7 * 7} &amp; __proto__",
    "[bold red]markup[/] [/nothing] :smile:",
    "\x1b[2J\x1b]0;title\x07 \x9b31m back\x08\rspace",
    "invoice\u202efdp.exe \u2066isolated",
    "nul\x00 lone\ud800 next\x85line\u2028and\u2029paragraph",
    "![x](http://example.invalid/x.png) [link](javascript:x) *a* _b_ `c` ~~d~~ \\",
    "http://example.invalid/a_b<b>bold</b> www.example.invalid/`x`",
    "one\n# heading\n\n    code\n- item\n1. item\n===\n---\n> quote\n```\na | b\n:-|-\n[x]: y",
    "=SUM(A1:A9)",
]


def said(id, speaker, text, parent=None, thread=None, *, confidence=0.9, channel="help", **more):
    """Return a message as the threader leaves it."""
    more.setdefault("time", f"2026-03-09T14:{id % 60:02}:00")
    return Message(
        speaker,
        text,
        channel=channel,
        id=id,
        reply_to=parent,
        thread=id if thread is None else thread,
        reply_source="inferred",
        thread_source="inferred",
        confidence=confidence,
        **more,
    )


def chat() -> list[Message]:
    """Return two interleaved channels that use the same ids."""
    return [
        said(0, "ana", "my wifi drops, why?"),
        said(0, "eve", "lunch anyone?", channel="social"),
        said(1, "bob", "which editor is best?"),
        said(2, "", "dan has joined", kind="system", confidence=1.0),
        said(3, "cy", "try the other driver", 0, 0, addressee="ana", addressee_id="ana"),
        said(1, "ana", "yes, café at noon", 0, 0, channel="social", meta={"likes": [1, 2]}),
        said(4, "dan", "vim", 1, 1, confidence=0.31),
        said(5, "ana", "cy: the wifi works now", 3, 0, addressee="cy", addressee_id="cy"),
        said(6, "fay", "how do I resize a partition?"),
        said(7, "bob", "see http://example.invalid/?"),
    ]


def unthreaded(n: int) -> list[Message]:
    """Return messages as `convert` passes them, with no links."""
    return [Message(f"user{i % 3}", f"line {i}", channel="log", id=i) for i in range(n)]


def hostile() -> list[Message]:
    """Return a thread for each hostile string, which is in every field of its two messages."""
    messages = []
    for text in HOSTILE:
        opening = said(0, text, text, None, text, channel=text, meta={text: text})
        opening.id = text
        messages += [opening, said(1, text, text, text, text, channel=text, addressee=f"{text}!")]
    return messages


def untouchable() -> Iterator[Message]:
    """Fail if a message is pulled."""
    raise AssertionError("a message was pulled")
    yield


def records(path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
