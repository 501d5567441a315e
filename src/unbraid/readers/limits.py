"""Limits that are far above real exports, and keep a hostile file from using up the machine."""

from unbraid.errors import InputError

#: Characters in one line, one message or one JSON record.
RECORD_LENGTH = 16 * 2**20
#: Arrays and objects inside one another in JSON, and elements in HTML.
NESTING = 100
#: Packed data may unpack to this many bytes, plus `EXPANSION` times its own size.
FREE_UNPACKED = 128 * 2**20
EXPANSION = 500


def too_long(what: str) -> str:
    """Return the words for a line or record that is over `RECORD_LENGTH`."""
    return f"the {what} is longer than the limit of {RECORD_LENGTH:,} characters"


def too_deep(what: str = "JSON") -> str:
    """Return the words for JSON or HTML that is over `NESTING`."""
    return f"the {what} is nested deeper than the limit of {NESTING} levels"


def most_unpacked(packed: int) -> int:
    """Return the number of bytes that packed data of this size may unpack to."""
    return FREE_UNPACKED + EXPANSION * packed


def check_expansion(label: str, packed: int, unpacked: int) -> None:
    """Refuse data that grows far more than any chat does."""
    if unpacked > most_unpacked(packed):
        raise InputError(
            f"{label} unpacks to more than the limit of {EXPANSION} times its size; "
            "if you trust it, unpack it first, or save a table as CSV"
        )
