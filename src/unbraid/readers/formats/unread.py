"""Exports that are known and have no reader. Some would pass for a table or a log."""

import re

from unbraid.readers.parsing.sample import Sample

# By how they begin. Advice is given only where following it leads to a file that can be read.
_OPENINGS = {
    "DiscordChatExporter's plain text; export JSON or HTML": r"={20,}\s+Guild: ",
    "Discord's data package, which holds one person's messages alone; export the channel with "
    "DiscordChatExporter": (
        r'\[\s*\{\s*"ID":[^{}]*"Timestamp":[^{}]*"Contents":|ID,Timestamp,Contents,Attachments\s'
    ),
    "TwitchDownloader's JSON": r'\{(?=[^[]*"streamer":\s*\{)(?s:.*)"(?:video|comments)":',
    "YouTube's live chat, as yt-dlp saves it": r'\{[^{}]*"replayChatItemAction":',
    "imessage-exporter's text": (
        r"[A-Z][a-z]{2} \d\d, \d{4}  ?\d\d?:\d\d:\d\d [AP]M(?: \(Read by .*\))?\s*\n.{1,100}\n"
    ),
    "SMS Backup & Restore's XML": r"<\?xml(?s:.*)<smses[\s>]",
    "X's archive": r"window\.YTD\.",
    "QQ's MHT export; export the chat as text": r"From: ?<Save by Tencent MsgMgr>",
    "Skype's export": r'\{\s*"userId":\s*"[^"]*",\s*"exportDate"',
    "Hangouts' export": r'\{\s*"conversations":\s*\[\s*\{\s*"conversation"',
    "Zulip's export of a whole organisation; use zulip-archive or the API": r'\{\s*"zerver_',
    "SubRip subtitles": r"1\s*\n\d\d:\d\d:\d\d,\d{3} --> ",
}
# Formats that have a reader, for a file of theirs that it does not recognise.
_VARIANTS = {
    "WebVTT whose cues do not name their speakers, such as subtitles": r"WEBVTT\b",
    "a LINE export with no message under a date of a known form": (
        r"\[LINE\]|Chat history (?:in|with) .*\s+Saved on"
    ),
    "a KakaoTalk export with no message of a known layout": r".*\n(?:저장한 날짜|Date Saved)\s?:",
}


def unread_export(sample: Sample) -> str | None:
    """Return what the file is, if no reader may take it."""
    return _first_match(_OPENINGS, sample)


def unread_variant(sample: Sample) -> str | None:
    """Return what the file is, given that its own format's reader has not taken it."""
    return _first_match(_VARIANTS, sample)


def _first_match(patterns: dict[str, str], sample: Sample) -> str | None:
    start = sample.text[:2_000].lstrip()
    return next((what for what, pattern in patterns.items() if re.match(pattern, start)), None)
