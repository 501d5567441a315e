"""Match the column names of a table to the fields of a message."""

import re
from collections.abc import Iterable, Mapping

# Best first, in lower case and without spaces or punctuation.
_USUAL_NAMES = {
    "speaker": "speaker author sender displayname speakername authorname sendername username "
    "nickname nick user from fromname fromuser senderfullname screenname name who person poster",
    "text": "text content message body messagetext messagebody messagecontent contents msg "
    "utterance comment",
    "channel": "channel channelname room roomname chatname conversation stream channelid roomid "
    "chatid conversationid",
    "id": "id messageid msgid utteranceid commentid eventid",
    "speaker_id": "speakerid authorid userid senderid fromid",
    "time": "timestamp datetime createdat sentat time date ts created createdutc sent postedat "
    "timestampms messagedate datesent createat createtime createddate createddatetime",
    "kind": "kind",
    "reply_to": "replyto replytoid inreplyto replytomessageid replytomsgid inreplytoid parentid "
    "parent parentmessageid",
    "thread": "thread threadid threadts",
    "reply_source": "replysource",
    "thread_source": "threadsource",
    "meta": "meta",
}
_CLOCKS = ("time", "timestamp", "timeofday", "hour", "clock")
_PARTS = {"date": ("day", ("year", "month")), "time": ("hour", ("minute", "second"))}
FIELDS = tuple(_USUAL_NAMES)
#: What the threader adds to a record. It is never read back.
INFERRED = frozenset(
    {"confidence", "thread_confidence", "addressee", "addressee_id", "addressees", "is_for"}
)


def match(names: Iterable[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Return the column for each field that has one. `chosen` is what `--column` says.

    The extra field `date` is set where the date and the time of day have a column each. So are
    `year`, `month`, `minute` and `second`, beside columns that are named `day` and `hour`.
    """
    names = list(names)
    free = {_plain(name): name for name in reversed(names)}
    columns = {}
    for field, name in chosen.items():
        if name in names or _plain(name) in free:
            columns[field] = name if name in names else free[_plain(name)]
        elif name.partition(".")[0] in names:
            columns[field] = name
    for name in columns.values():
        free.pop(_plain(name), None)
    for field in FIELDS:
        if field not in chosen:
            usual = [field] if field in names else _USUAL_NAMES[field].split()
            if found := next((name for name in map(_plain, usual) if name in free), None):
                columns[field] = field if field in names else free[found]
                del free[found]
    _pair_date_and_time(columns, free, is_chosen="time" in chosen)
    for field, (whole, parts) in _PARTS.items():
        if "date" in columns and _plain(columns.get(field, "")) == whole:
            columns |= {part: free[part] for part in parts if part in free}
    if "speaker" not in columns and "speaker" not in chosen and "speaker_id" in columns:
        columns["speaker"] = columns["speaker_id"]
    return columns


def _pair_date_and_time(
    columns: dict[str, str], free: Mapping[str, str], *, is_chosen: bool
) -> None:
    """Find the other half of `date` and `time`, `Sent Date` and `Sent Time`, and so on."""
    if "date" in columns:
        return
    named = {**free, _plain(columns["time"]): columns["time"]} if "time" in columns else free
    for clock, date in (
        *((name, name.replace("time", "date")) for name in named if "time" in name),
        *((clock, date) for clock in _CLOCKS for date in ("date", "day")),
    ):
        pair = named.get(clock), named.get(date)
        if pair[0] and pair[1] and columns.get("time", pair[0]) in pair[: 1 if is_chosen else 2]:
            columns.update(time=pair[0], date=pair[1])
            return


def missing(columns: Mapping[str, str], chosen: Mapping[str, str] | None = None) -> list[str]:
    """Return the fields that must have a column and have none."""
    wanted = dict.fromkeys(("speaker", "text", *(chosen or ())))
    return [field for field in wanted if field not in columns]


def complaint(names: Iterable[str], chosen: Mapping[str, str]) -> str:
    """Say which column is missing from `names`, and how to name it."""
    names = list(names)
    field = missing(match(names, chosen), chosen)[0]
    listed = ", ".join(f"{name!r:.30}" for name in names[:15])
    if field in chosen:
        return f"no column {chosen[field]!r} (--column {field}={chosen[field]}) among {listed}"
    return f"no {field} column among {listed}; name it with --column {field}=NAME"


def _plain(name: str) -> str:
    # A unit in brackets, as in "Time (UTC)", is not part of the name.
    return re.sub(r"(?<=\w) ?\(\w*\)\s*$|[\W_]", "", name).casefold()
