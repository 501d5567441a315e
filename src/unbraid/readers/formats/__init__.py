"""The table of formats. A new format is one module here and one line below."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name

from unbraid.readers.formats.base import Format

# The first that recognises a file reads it, so the particular come before the general.
_DEFINITIONS = {
    "parquet": "parquet:FORMAT",
    "xlsx": "xlsx:FORMAT",
    "telegram": "telegram:JSON",
    "telegram-html": "telegram:HTML",
    "discord-api": "discord:API",
    "discord": "discord:JSON",
    "discord-html": "discord:HTML",
    "matrix": "matrix:FORMAT",
    "slack": "slack:FORMAT",
    "teams": "teams:FORMAT",
    "google-chat": "google_chat:FORMAT",
    "messenger": "messenger:FORMAT",
    "zulip": "zulip:FORMAT",
    "mattermost": "mattermost:FORMAT",
    "signal": "signal:FORMAT",
    "reddit": "reddit:FORMAT",
    "convokit": "convokit:FORMAT",
    "vtt": "webvtt:FORMAT",
    "line": "line:FORMAT",
    "kakaotalk": "kakaotalk:FORMAT",
    "qq": "qq:FORMAT",
    "jsonl": "json_table:FORMAT",
    "json": "json_table:FORMAT",
    "discord-csv": "discord:CSV",
    "csv": "text_table:FORMAT",
    "tsv": "text_table:FORMAT",
    "zoom": "zoom:FORMAT",
    "whatsapp": "whatsapp:FORMAT",
    "irc": "irc:FORMAT",
}


class _Formats(Mapping[str, Format]):
    """Imports a format when it is first asked for, since their patterns are slow to compile."""

    def __getitem__(self, name: str) -> Format:
        return resolve_name(f"{__name__}.{_DEFINITIONS[name]}")

    def __iter__(self) -> Iterator[str]:
        return iter(_DEFINITIONS)

    def __len__(self) -> int:
        return len(_DEFINITIONS)


FORMATS: Mapping[str, Format] = _Formats()
