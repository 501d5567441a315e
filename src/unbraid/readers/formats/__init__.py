"""The table of formats. A new format is one module here and one line below."""

from unbraid.readers.formats import (
    convokit,
    discord,
    discord_csv,
    irc,
    json_table,
    matrix,
    reddit,
    slack,
    telegram,
    text_table,
    whatsapp,
)
from unbraid.readers.formats.base import Format

#: The first that recognises a file reads it, so the particular come before the general.
FORMATS: dict[str, Format] = {
    "telegram": telegram.FORMAT,
    "discord": discord.FORMAT,
    "matrix": matrix.FORMAT,
    "slack": slack.FORMAT,
    "reddit": reddit.FORMAT,
    "convokit": convokit.FORMAT,
    "jsonl": json_table.FORMAT,
    "json": json_table.FORMAT,
    "discord-csv": discord_csv.FORMAT,
    "csv": text_table.FORMAT,
    "tsv": text_table.FORMAT,
    "whatsapp": whatsapp.FORMAT,
    "irc": irc.FORMAT,
}
