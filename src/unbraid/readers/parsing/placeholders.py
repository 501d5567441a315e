"""Tell the 0 or -1 that a database writes for "none" from an id or a label that is 0."""

from collections.abc import Callable, Iterable

from unbraid.readers.parsing.json_values import Record, as_text

_FIELDS = ("id", "speaker_id", "reply_to", "thread")
_SUSPECTS = (0, "0", -1, "-1")


class Placeholders:
    """Clears them from the rows of one table. `scan` yields the fields of every row.

    A live stream has no `scan`, and is judged by the rows up to each column's first 0.
    """

    def __init__(self, scan: Callable[[], Iterable[Record]] | None) -> None:
        self._scan = scan
        self._zero_is_real: dict[str, bool] = {}
        self._has_id_zero = self._has_ids = False

    def clear(self, fields: Record) -> None:
        """Set each placeholder in a row's fields to None."""
        own = fields.get("id")
        self._has_ids |= own is not None
        self._has_id_zero |= own in (0, "0")
        for name in _FIELDS:
            if (value := fields.get(name)) in _SUSPECTS and not self._is_real(name, value):
                fields[name] = None

    def _is_real(self, name: str, value: object) -> bool:
        if value in (-1, "-1"):
            # Clustering gives -1 to what belongs nowhere. Ids can be negative.
            return name in ("id", "speaker_id")
        if name not in self._zero_is_real:
            self._zero_is_real[name] = self._counts_from_zero(name)
        return self._zero_is_real[name]

    def _counts_from_zero(self, name: str) -> bool:
        if self._scan is None:
            by_position = name == "reply_to" and not self._has_ids
            return name in ("id", "speaker_id") or self._has_id_zero or by_position
        has_id_zero = has_other = has_gap = False
        has_ids, rows = False, 0
        for fields in self._scan():
            own, label = as_text(fields.get("id")), as_text(fields.get(name))
            has_ids, has_id_zero = has_ids or bool(own), has_id_zero or own == "0"
            has_other, has_gap = has_other or label not in ("", "0"), has_gap or not label
            rows += 1
            if name == "reply_to":
                # With no ids, a parent is a position.
                is_real = (has_id_zero or not has_ids) and (has_other or has_gap)
            elif name == "thread":
                # Threads are either numbered, or named by a message.
                is_real = label == "1" or (has_id_zero and (has_other or has_gap))
            else:
                is_real = has_other or has_gap
            if is_real:
                return True
        return rows == 1 and name in ("id", "speaker_id")
