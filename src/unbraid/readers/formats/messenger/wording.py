"""Tell the app's own sentences from speech. Newer exports have no field that does."""

import re

from unbraid.readers.parsing.content import EMOJI

_FIXED = re.compile(
    r"Liked a message|This poll (?:is no longer available|has multiple updates)\."
    r"|The (?:video |audio )?(?:call|chat) ended\.|(?:Audio|Video) (?:call|chat) (?:started|ended)"
    rf"|(?:.{{1,60}} r|R)eacted (?:{EMOJI}|\S{{1,9}}) to your message ?"
    r"|.{1,60} (?:(?:added .{1,200} to|removed .{1,200} from|left|created) the group"
    r"|named the group .{1,200}|changed the (?:group photo|theme to .{1,60}))\."
    r"|Diese Umfrage ist nicht mehr verfügbar\."
    r"|Esta (?:encuesta ya no|enquete não) está (?:mais )?dispon\w+\."
    r"|Ce sondage n[’']est plus disponible\.|Questo sondaggio non è più disponibile\."
    r"|Этот опрос (?:больше )?недоступен\.|Gefällt eine Nachricht|Le gustó un mensaje"
    r"|Curtiu uma mensagem|A aimé un message"
)
# What follows "You", which people say too, or the sender's own name.
_DEED = re.compile(
    r"(?:voted for|changed (?:your|their|his|her) vote to|removed (?:your|their|his|her) vote for"
    r'|added) ".*" (?:in|to) the poll\.|(?:un)?pinned a message\.|liked a message'
    r"|(?:set|cleared) (?:the (?:emoji|quick reaction)|.{0,20}nickname).*\."
    r"|(?:started|joined|missed) (?:an?|the) (?:video |audio )?(?:call|chat)\b.{0,60}\.",
    re.DOTALL,
)
# People seldom open with their own name, and then go on to one of the app's things.
_THINGS = re.compile(
    r"^(?:\w+[^e]ed|set|left|made|a \w+é|hat) .*\b(?:poll|group|message|theme|nickname|call|chat"
    r"|admin|reaction|location)|\b(?:emoji|umfrage|gruppe|nachricht|spitzname|anruf"
    r"|encuesta|grup|mensaje|apodo|llamada|tema|enquete"
    r"|mensagem|apelido|chamada|sondag|thème|pseudo|appel|messaggi|groep|bericht|peiling|ankie"
    r"|wiadomoś|опрос|опитуван|групп?|сообщени|повідомлен|смайл|эмодзи|тему|pesan|anket|mesaj)"
    r"|アンケート|グループ|メッセージ|絵文字|投票|群[组組]|[消訊]息|表情|설문|그룹|메시지|이모티콘",
    re.IGNORECASE,
)
_SENT_A_FILE = re.compile(
    r"(?:sent an? (?:attachment|photo|video|sticker|GIF|link|voice message|file)|sent \d+ photos"
    r"|shared a (?:story|post|reel)|has?t einen Anhang gesendet|envió un archivo adjunto"
    r"|enviou um anexo|a envoyé une pièce jointe|ha inviato un allegato|heeft een bijlage verzonden"
    r"|wysłała?(?:\(a\))? załącznik|отправила?(?:\(-?а\))? вложение)\."
)
_ASKED = re.compile(r"created a poll: (.*)", re.DOTALL)


def is_notice(text: str, sender: str) -> bool:
    """Tell whether the app wrote the text about something that the sender did."""
    if len(text) > 500:
        return False
    if _FIXED.fullmatch(text) or _DEED.fullmatch(_deed(text, sender, "You")):
        return True
    deed = _deed(text, sender)
    return bool(_THINGS.search(deed)) and not deed.endswith(("?", "!"))


def typed(text: str, sender: str) -> str | None:
    """Return what the sender typed of the app's sentence about a file or a poll, else None."""
    deed = _deed(text, sender, "You", "Du")
    if poll := _ASKED.fullmatch(deed):
        return poll[1]
    return "" if _SENT_A_FILE.fullmatch(deed) else None


def _deed(text: str, sender: str, *others: str) -> str:
    """Return what follows the sender's whole or first name at the start of the text."""
    for name in filter(None, (sender, *sender.split()[:1], *others)):
        if text.startswith(name) and (rest := re.match(r" |さんが|が|님이|已", text[len(name) :])):
            return text[len(name) + rest.end() :]
    return ""
