"""Decide by content which format reads each file, and say why none does."""

import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from unbraid.errors import InputError, UnbraidError
from unbraid.readers.formats import FORMATS
from unbraid.readers.formats.base import Format
from unbraid.readers.formats.unread import unread_export, unread_variant
from unbraid.readers.parsing import columns, delimited, json_records
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage import archives, decoding
from unbraid.readers.storage.inputs import File

_NAMES_LISTED = 3

logger = logging.getLogger("unbraid")


class FileBatch(NamedTuple):
    """Files that are read together, such as the days of one channel."""

    format: Format
    files: list[File]


def format_named(name: str) -> Format:
    """Return the format that `--input-format` names."""
    if name.lower() not in FORMATS:
        raise InputError(f"--input-format: {name!r} is not one of {', '.join(FORMATS)}")
    return FORMATS[name.lower()]


def chat_files(
    name: str, files: list[File], chosen: Format | None, reading: Reading
) -> list[tuple[Format, File]]:
    """Return the chat files of one input. In a folder or archive, the others are passed over."""
    found: list[tuple[Format, File]] = []
    others: list[File] = []
    unread: dict[str, File] = {}
    for file in files:
        sample = Sample(file, reading)
        if format := _format_of(sample, chosen):
            file.check_expansion()
            if file.named or not format.binary or _holds_chat(format, file, reading):
                found.append((format, file))
        elif file.named:
            raise InputError(f"{file.label}: {_diagnosis(sample)}")
        elif archives.is_archive(sample.start) or (sample.is_text and sample.text.strip()):
            others.append(file)
            if what := sample.is_text and unread_export(sample):
                unread.setdefault(what, file)
    if not found:
        likeliest = [*unread.values()] or others or files
        if not likeliest:
            raise InputError(f"{name} holds no files")
        why = _diagnosis(Sample(likeliest[0], reading))
        raise InputError(f"{name} holds no chat that can be read; {likeliest[0].label}: {why}")
    for what, file in unread.items():
        logger.warning("%s: there is no reader for %s", file.label, what)
    companions = {name for format in {format for format, _ in found} for name in format.companions}

    def is_companion(file: File) -> bool:
        return any(fnmatchcase(file.path.name, pattern) for pattern in companions)

    if skipped := [file.label for file in others if not is_companion(file)]:
        listed = ", ".join(skipped[:_NAMES_LISTED]) + (", ..." if skipped[_NAMES_LISTED:] else "")
        logger.warning("passed over files that are not chat (%s): %s", len(skipped), listed)
    # A list of users passes for a table. A platform's messages count, whatever a pattern says.
    return [
        (format, file)
        for format, file in found
        if file.named
        or not (is_companion(file) if format.is_table else file.path.name in format.companions)
    ]


def _holds_chat(format: Format, file: File, reading: Reading) -> bool:
    """A workbook in an export is most often somebody's attachment, and must not stop the run."""
    try:
        return next(format.read([file], reading.ahead()), None) is not None
    except UnbraidError as error:
        logger.warning("%s; passed over", error)
        return False


def batches(found: Iterable[tuple[Format, File]]) -> list[FileBatch]:
    """Group the files by `Format.part_of`, in the order in which the groups first appear."""
    wholes: dict[tuple[Format, object], dict[File, str]] = {}
    seen = set()
    for format, file in found:
        if (file.path, file.archive) in seen:
            logger.warning("%s is given twice, and read once", file.label)
            continue
        seen.add((file.path, file.archive))
        whole, order = format.part_of(file) or (file, "")
        wholes.setdefault((format, whole), {})[file] = order
    return [
        FileBatch(format, sorted(parts, key=parts.__getitem__))
        for (format, _), parts in wholes.items()
    ]


def _format_of(sample: Sample, chosen: Format | None) -> Format | None:
    if sample.is_text and (not sample.text.strip() or _is_thread_output(sample)):
        return None
    if chosen and sample.file.named:
        return chosen if chosen.binary != sample.is_text or chosen.recognises(sample) else None
    # No platform has these two fields, but a ConvoKit corpus does.
    native = sample.is_text and sample.fields.keys() >= {"speaker", "text"}
    if native and not chosen and not FORMATS["convokit"].recognises(sample):
        return FORMATS["jsonl"]
    if sample.is_text and unread_export(sample):
        return None
    doubtful = None
    for format in [chosen] if chosen else FORMATS.values():
        if (format.binary or sample.is_text) and format.recognises(sample):
            if format.opens(sample):
                return format
            doubtful = doubtful or format
    return doubtful


def _is_thread_output(sample: Sample) -> bool:
    return {"thread", "speakers", "message_ids"} <= sample.fields.keys()


def _diagnosis(sample: Sample) -> str:
    if archives.is_office_document(sample.start) or sample.start.startswith(b"\xd0\xcf\x11\xe0"):
        return "it is an office document, or a spreadsheet that is not xlsx; save it as CSV"
    if archives.is_archive(sample.start):
        return "it is an archive inside an archive; unpack the outer one"
    if not sample.is_text:
        return "it is a binary file, not a chat export"
    if not sample.text.strip():
        return "it is empty"
    if _is_thread_output(sample):
        return "--by-thread output cannot be read back; use output with one message to a line"
    if what := unread_export(sample) or unread_variant(sample):
        return f"there is no reader for {what}"
    if re.match(r"\s*<(?:!doctype|html|\?xml)", sample.text, re.IGNORECASE):
        return "it is HTML or XML, and not Telegram Desktop's or DiscordChatExporter's; export JSON"
    if re.match(r"# .*\n\s*## ", sample.text):
        return "Markdown cannot be read; use JSON Lines or CSV"
    if re.match(r"\s*(?:(?:```|//).*\n\s*)+[\[{]", sample.text):
        return "it opens with a code fence or a comment, which JSON does not allow; remove them"
    return _table_diagnosis(sample)


def _table_diagnosis(sample: Sample) -> str:
    chosen = sample.reading.options.columns
    if sample.json is not None:
        # Raises for damage, and for what is over a limit.
        strict = Reading(replace(sample.reading.options, strict=True))
        first = next(json_records.records(sample.file, strict), None)
        if first is None or not first[1]:
            return "it holds no messages"
        if columns.missing(columns.match(first[1], chosen), chosen):
            return (
                f"it is JSON in no known export format, with {columns.complaint(first[1], chosen)}"
            )
    # Raises for a first line that is over the limit.
    next(decoding.split_lines(sample.reading.text(sample.file), sample.file.label))
    if header := delimited.likeliest_header(sample.lines):
        return f"it looks like a table, with {columns.complaint(header.names, chosen)}"
    return f"the format is not recognised; --input-format takes {', '.join(FORMATS)}"
