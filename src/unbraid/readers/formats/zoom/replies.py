"""Find the message that a reply or a reaction quotes. Each sender's app writes its own language."""

import re
from collections import deque
from collections.abc import Iterator

from unbraid.chat.message import Message
from unbraid.readers.parsing.content import EMOJI, paragraphs, quoted
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

# How far back a reply or a reaction is looked for.
_WINDOW = 1_000
# A few words, and the start of a message in quotation marks, which may itself have some.
_OPENING = (
    r'(?P<before>[^\n"“„«「]{0,50})["“„«「](?P<quote>(?s:.{1,80}?))(?P<cut>\.\.\.|…)?\s?["”“»」]'
)
_AROUND = re.compile(_OPENING + r'(?P<after>[^\n"”“»」]{0,50})(?:\n|\Z)')
# Some versions put the answer on the same line, and phones leave a reaction's quote bare.
_INLINE_REPLY = re.compile(r"(?=Replying to )" + _OPENING + r"(?P<after>:?)\s")
_BARE = re.compile(
    r"(?P<before>Reacted to |Replying to )(?P<quote>[^\"\n][^\n]{0,79}?)(?P<cut>\.\.\.|…)?"
    rf'(?P<after> with "{EMOJI}"\Z|(?<=\.\.\.)\n)'
)
_REPLY = re.compile(
    r"(?:Replying to|Antwort(?:en)? auf|(?:Répondre|Réponse|En réponse) à|Respond(?:iendo|er) a"
    r"|Respondendo (?:a|para)|(?:In r|R)isposta a|Antwoord(?:en)? op|Odpowied(?:ź|z) na|Membalas"
    r"|Ответ на(?: сообщение)?|Відповідь на|(?:Đang t|T)rả lời|(?:正在)?回[复覆]|に返信\w*"
    r"|에 (?:대한 )?(?:회신|답장)(?: 중)?)\W*",
    re.IGNORECASE,
)
_REACTED = re.compile(
    r"rea[ckgz]|réa|реа[гк]|反[应應]|回[应應]|リアクション|반응|phản ứng", re.IGNORECASE
)
_REMOVED = re.compile(
    r"remov|entfernt|supprim|retir|elimin|rimoss|verwijder|usun|удал|видал|[移删刪]除|削除|제거|삭제",
    re.IGNORECASE,
)
# A file that was sent is only a last line with its name.
_FILE = re.compile(
    r"(?:[\w@()-]{1,200}|\w*[Ss]hot [\d .:@x-]*(?:at [\d .@x]*\s?(?:[AP]M)?)?)"
    r"\.(?i:png|jpe?g|gif|heic|mov|mp4|pdf|docx|pptx|xlsx|zip)"
)


def linked(messages: Iterator[Message], file: File, reading: Reading) -> Iterator[Message]:
    """Give replies their parents, and count each reaction on its message."""
    # Each message with its text on one line, as a quote has it.
    recent: deque[tuple[Message, str]] = deque()
    for position, message in enumerate(messages):
        message.id = str(position)
        _link(message, recent)
        recent.append((message, _flat(message.text[:400]) if message.kind == "message" else ""))
        # Only now, since a quote has the names of the files too.
        text, _, last = message.text.rpartition("\n")
        if all(map(_FILE.fullmatch, names := last.split(", "))):
            message.text, message.meta["attachments"] = text.rstrip(), names
        if len(recent) > _WINDOW:
            yield recent.popleft()[0]
    yield from (message for message, _ in recent)


def _link(message: Message, recent: deque[tuple[Message, str]]) -> None:
    patterns = _BARE, _AROUND, _INLINE_REPLY
    for found in filter(None, (pattern.match(message.text) for pattern in patterns)):
        wording = f"{found['before']}{found['after']}".strip()
        rest, target = message.text[found.end() :].lstrip("\n"), _quoted(found, recent)
        # In a language that is not known, the app is told by its cutting the quote short.
        is_the_apps = bool(wording and found["cut"] and target)
        emoji = re.search(EMOJI, wording)
        if emoji and not rest and (is_the_apps or _REACTED.search(wording)):
            message.kind = "system"
            if target:
                _count(target, emoji[0], -1 if _REMOVED.search(wording) else 1)
            return
        # A person who quotes goes on with a sentence, and the app with a word or two.
        if _REPLY.fullmatch(wording) or (is_the_apps and rest and len(wording.split()) <= 3):
            if target:
                message.reply_to, message.reply_source, message.text = target.id, "given", rest
            else:
                message.text = paragraphs(quoted(found["quote"]), rest)
            return


def _flat(text: str) -> str:
    return "".join(text.split())


def _quoted(found: re.Match[str], recent: deque[tuple[Message, str]]) -> Message | None:
    """Return the latest message with these very words, or else the latest that opens with them."""
    # The cut can go through an emoji.
    words = _flat(found["quote"]).rstrip("\ufffd?" if found["cut"] else "")
    fitting = [pair for pair in reversed(recent) if words and pair[1].startswith(words)]
    whole = [pair for pair in fitting if pair[1] == words and not found["cut"]]
    return next((message for message, _ in whole or fitting), None)


def _count(message: Message, emoji: str, step: int) -> None:
    counts = message.meta.setdefault("reactions", {})
    counts[emoji] = counts.get(emoji, 0) + step
    if counts[emoji] <= 0:
        del counts[emoji]
