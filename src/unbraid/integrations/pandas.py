"""Messages and threads as pandas DataFrames, in which an id is never taken for a number."""

import datetime as dt
from collections.abc import Iterable

from unbraid.chat.message import RECORD_FIELDS, Message
from unbraid.errors import needs_extra
from unbraid.writers.escapes import encodable
from unbraid.writers.passages import THREAD_FIELDS, passages

with needs_extra("A DataFrame", "tables"):
    import pandas as pd

_TIMES = ("time", "start", "end")
_OBJECTS = ("meta", "speakers", "message_ids", "messages", "keywords")


def to_dataframe(
    messages: Iterable[Message], *, by_thread: bool = False, max_chars: int | None = None
) -> pd.DataFrame:
    """Return a row for each message, or with `by_thread` for each record by thread.

    Ids and texts have the `string` type. Times are in UTC, and one with no zone is taken as UTC.
    A log with no dates keeps its times of day as strings.
    """
    records = passages(messages, max_chars) if by_thread else map(Message.to_record, messages)
    columns = THREAD_FIELDS if by_thread else RECORD_FIELDS
    frame = pd.DataFrame(list(records), columns=list(columns), dtype=object)
    return pd.DataFrame({name: _typed(name, frame[name]) for name in columns})


def _typed(name: str, column: "pd.Series") -> "pd.Series":
    if name in _OBJECTS:
        return column
    if name.endswith(("confidence", "_seconds")):
        return column.astype("float64")
    if name in ("part", "parts", "open_questions"):
        return column.astype("int64")
    texts = column.map(encodable, na_action="ignore").astype("string")
    if name in _TIMES and texts.dropna().str.contains("T").all():
        # Given text, pandas 2.2 would lend a time with no zone the offset of the row before.
        times = texts.astype(object).map(_in_utc, na_action="ignore")
        return pd.to_datetime(times, utc=True)
    return texts


def _in_utc(text: str) -> dt.datetime:
    time = dt.datetime.fromisoformat(text)
    return time.astimezone(dt.UTC) if time.tzinfo else time.replace(tzinfo=dt.UTC)
