"""Take the app's own words out of a message: those for a file, a deletion, an edit or a call.

iOS puts a direction mark before them in every language. Android's are known by their words.
"""

import re

from unbraid.chat.message import Message

#: The left-to-right mark.
APP_MARK = "\u200e"

_DELETED = re.compile(
    r"(?:This message was deleted|You deleted this message"
    r"|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht"
    r"|Se eliminó este mensaje|Este mensaje fue eliminado|Eliminaste este mensaje"
    r"|Ce message a été supprimé|Vous avez supprimé ce message"
    r"|Mensagem apagada|Es[st]a mensagem foi (?:apagada|eliminada)"
    r"|(?:Você a|A)pagou es[st]a mensagem"
    r"|Questo messaggio è stato eliminato|Hai eliminato questo messaggio"
    r"|Dit bericht is verwijderd|(?:Je|U) hebt dit bericht verwijderd"
    r"|Ta wiadomość została usunięta|Wiadomość usunięta|Usunąłeś/aś tę wiadomość"
    r"|(?:Данное|Это) сообщение (?:было )?удалено|Вы удалили (?:данное|это) сообщение"
    r"|Це повідомлення (?:було )?видалено|Bu mesaj silindi|Bu mesajı sildiniz"
    r"|Pesan ini (?:telah )?dihapus|Anda (?:telah )?menghapus pesan ini"
    r"|(?:تم حذف|لقد حذفت) هذه الرسالة|הודעה זו נמחקה|मैसेज डिलीट किया गया"
    r"|यह (?:मैसेज|संदेश) (?:डिलीट कर|हटा) दिया गया(?: था)?"
    r"|このメッセージは削除されました|삭제된 메시지입니다|[这這此]条?則?[消訊信]息已被?[删刪]除)"
    r"(?: (?:by|as|por|oleh|par|von|da|door) (?:\w+ )?admin[^\n?!]{0,60})?[.。।]?"
)
_EDITED = re.compile(
    r"<(?=[^<>]* |[^<>]*[^\0-\x7f])[^<>\n]{0,40}"
    r"(?:edit[eaó]|bearbeitet|modifi[éc]|bewerkt|edytowan|düzenlendi|diedit"
    r"|изменено|отредактировано|змінено|تعديل|נערכה"
    r"|編集|[编編][辑輯]|수정|편집)[^<>\n]{0,20}>\Z",
    re.IGNORECASE,
)
# `<Media omitted>`, in which most languages have a word like "media" or "file".
_OMITTED = re.compile(
    r"<(?=[^<>]* |[^<>]*[^\0-\x7f])[^<>\n]{0,30}"
    r"(?:m[eéí]d[iíy][aáe]|omitted|fichier|ficheiro|archivo|vedlegg|pliki"
    r"|мед[иі]а|файл|الوسائط|מדיה"
    r"|मीडिया|メディア|미디어|媒[体體]|附件|phương tiện|สื่อ)[^<>\n]{0,30}>",
    re.IGNORECASE,
)
_FILE = r"[^<>\n]{1,200}\.(?!\d+\b)\w{2,5}"
_ATTACHED = re.compile(rf"<[^<>:\n]{{1,30}}[:：] ?(?!//)({_FILE})>\Z")
# Android writes the name, "(file attached)" in any language, and the caption on the next line.
_NAMED = re.compile(
    rf"([A-Z]{{3}}-\d{{8}}-WA\d+\.\w*|{_FILE}(?= \([^()\n]{{0,30}}"
    r"(?:attached|angehängt|anhang|adjunt|joint|anexad|allegat|bijgevoegd|załącz"
    r"|добавлен|прикреп|terlampir|ekli|مرفق|添付|附件|첨부))) \([^()\n]{1,40}\)(?:\n|\Z)",
    re.IGNORECASE,
)
_CALL = re.compile(r"Missed (?:group )?(?:voice|video) call|Waiting for this message|null")
_POLL = re.compile(r"[^\W\d]+ ?:\n(.+)((?:\n[^\W\d]+ ?: .* \(\d+ [^()]+\))+)")
_OPTION = re.compile(r"\n[^:]+: (.*) \(\d+ [^()]+\)$", re.MULTILINE)
_PLACE = re.compile(r"[^:\n]{1,30}: (?=https://(?:maps\.google|foursquare)\.com/)")


def take_out(message: Message, *, has_file: bool) -> None:
    """Leave only what was typed. `has_file` says that iOS marked the line as one with a file."""
    text = message.text
    if edited := _EDITED.search(text, max(0, len(text) - 100)):
        text, message.meta["edited"] = text[: edited.start()].rstrip(APP_MARK + " "), True
    is_the_apps, plain = text.startswith(APP_MARK), text.replace(APP_MARK, "").strip()
    if _DELETED.fullmatch(plain):
        plain, message.meta["deleted"] = "", True
    elif poll := _POLL.fullmatch(plain):
        plain = poll[1] + _OPTION.sub(r"\n\1", poll[2])
    elif place := _PLACE.match(plain):
        plain = plain[place.end() :]
    elif found := _caption_and_file(text, plain, has_file):
        plain, message.meta["attachments"] = found[0].strip(), [found[1]]
    elif is_the_apps or _CALL.fullmatch(plain):
        # iOS files a notice under the group's name, or under somebody whom it is about.
        message.meta["filed_under"], message.kind = message.speaker, "system"
        message.speaker = message.speaker_id = ""
    message.text = plain


def _caption_and_file(text: str, plain: str, has_file: bool) -> tuple[str, str] | None:
    """With no name for the file, the app's words for it serve as one."""
    if named := _NAMED.match(plain):
        return plain[named.end() :], named[1]
    if attached := _ATTACHED.search(plain, max(0, len(plain) - 250)):
        # Before a document come its title and its number of pages.
        return text.partition(APP_MARK)[0] if has_file else plain[: attached.start()], attached[1]
    if (omitted := _OMITTED.match(plain)) and plain[omitted.end() :][:1] in ("", "\n"):
        return plain[omitted.end() :], omitted[0][1:-1]
    caption, mark, words = text.partition(APP_MARK)
    if mark and (has_file or words.endswith(" omitted")):
        return caption, words.replace(APP_MARK, "")
    return None
