"""The user's choices about reading, checked before any file is opened."""

import codecs
import datetime as dt
import re
import zoneinfo
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from unbraid.errors import InputError
from unbraid.readers.parsing.columns import FIELDS

DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked values of the arguments of `read`. `until` is exclusive."""

    channels: tuple[str, ...]
    since: dt.datetime | None
    until: dt.datetime | None
    timezone: dt.tzinfo | None
    date_order: DateOrder | None
    encoding: str | None
    columns: Mapping[str, str]
    pseudonymise: bool
    strict: bool
    workspace_url: str | None


def checked(
    channels: Collection[str] | str | None,
    since: dt.datetime | str | None,
    until: dt.datetime | str | None,
    timezone: str | None = None,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
    pseudonymise: bool = False,
    strict: bool = False,
    workspace_url: str | None = None,
) -> Options:
    """Return the options, or raise `InputError` naming the flag that is wrong."""
    if date_order not in (None, *get_args(DateOrder)):
        raise InputError(f"--date-order must be dmy, mdy or ymd, not {date_order!r}")
    for field in columns or ():
        if field not in (*FIELDS, "date"):
            raise InputError(f"--column: {field!r} is not one of the fields {', '.join(FIELDS)}")
    zone = _zone(timezone) if timezone else None
    return Options(
        channels=(channels,) if isinstance(channels, str) else tuple(map(str, channels or ())),
        since=bound(since, "--since", zone, days=0),
        until=bound(until, "--until", zone, days=1),
        timezone=zone,
        date_order=date_order,
        encoding=_encoding(encoding) if encoding else None,
        columns=dict(columns or {}),
        pseudonymise=pseudonymise,
        strict=strict,
        workspace_url=_address(workspace_url) if workspace_url else None,
    )


def _address(url: str) -> str:
    if not (found := re.fullmatch(r"(https?://)?([\w-]+(?:\.[\w-]+)+(?::\d+)?)(?:/\S*)?", url)):
        raise InputError(f"--workspace-url: {url!r} is not one such as https://example.slack.com")
    return (found[1] or "https://") + found[2]


def _zone(name: str) -> dt.tzinfo:
    try:
        if name.upper() in ("UTC", "Z"):
            return dt.UTC
        if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?):?([0-5]\d)?", name, re.IGNORECASE):
            size = dt.timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
            return dt.timezone(-size if offset[1] == "-" else size)
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"--timezone: {name!r} is not a zone such as Europe/Paris, UTC or +05:30"
        ) from None


def bound(
    value: dt.date | str | None, flag: str, zone: dt.tzinfo | None, *, days: int
) -> dt.datetime | None:
    """A bare date stands for its midnight, `days` later."""
    if value is None:
        return None
    text = str(value).strip()
    try:
        moment = dt.datetime.fromisoformat(text)
        if len(text) <= len("2000-01-01"):
            moment += dt.timedelta(days=days)
    except (ValueError, OverflowError):
        raise InputError(
            f"{flag}: {text!r} is not a date such as 2024-03-01 or 2024-03-01T14:30"
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _encoding(name: str) -> str | None:
    try:
        b"\n".decode(name, "replace")
        codec = codecs.lookup(name).name
        # These two refuse a file with no byte-order mark, so the first bytes give their order.
        return None if codec in ("utf-16", "utf-32") else codec
    except (LookupError, ValueError):
        raise InputError(f"--encoding: {name!r} is not one such as utf-8 or cp1252") from None
