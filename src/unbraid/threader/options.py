"""The choices about threading that `link` and `live` share."""

import datetime as dt
import re
from collections.abc import Collection
from dataclasses import dataclass

from unbraid.chat import Message
from unbraid.settings import require, require_choice

_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?([smhdw]?)")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}

#: Seconds, a timedelta, or text such as `90m` or `3d`.
Duration = float | dt.timedelta | str


@dataclass(frozen=True)
class LinkOptions:
    """`Threader.link` explains each. `max_gap` is in seconds here."""

    single_thread: bool = False
    max_gap: float | None = None
    min_confidence: float = 0.0
    infer: bool = True
    skip: frozenset[str] = frozenset()
    lookahead: int = 0
    vectors: bool = False

    def skips(self, message: Message) -> bool:
        if message.kind == "system":
            return "system" in self.skip
        return "bots" in self.skip and bool(message.meta.get("bot"))


def link_options(
    single_thread: bool,
    max_gap: Duration | None,
    min_confidence: float,
    infer: bool,
    skip: str | Collection[str],
) -> LinkOptions:
    """Check the public keywords. Raises ValueError where one is wrong."""
    kinds = [kind.strip() for kind in skip.split(",")] if isinstance(skip, str) else skip
    for kind in kinds:
        require_choice("skip", kind, "bots", "system")
    require(0 <= min_confidence <= 1, "min_confidence must be between 0 and 1")
    require(
        not (single_thread and (min_confidence or not infer)),
        "a single thread cannot go with a least confidence, or with inferring nothing",
    )
    seconds = None if max_gap is None else _seconds(max_gap)
    require(seconds is None or seconds >= 0, "max_gap must be 0 or more")
    return LinkOptions(single_thread, seconds, min_confidence, infer, frozenset(kinds))


def _seconds(duration: Duration) -> float:
    if isinstance(duration, dt.timedelta):
        return duration.total_seconds()
    if not isinstance(duration, str):
        return duration
    if not (match := _DURATION.fullmatch(duration.strip().lower())):
        raise ValueError(f"max_gap must be a time such as 90s, 30m, 8h, 3d or 2w, not {duration!r}")
    return float(match[1]) * _SECONDS[match[2]]
