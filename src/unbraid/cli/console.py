"""Notes, warnings and errors on standard error."""

import logging
import sys


class ConsoleHandler(logging.Handler):
    """Prints one line for each record. Names and paths in it cannot send escape codes."""

    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in record.getMessage())
        # Looked up each time: a progress bar swaps it, to keep such lines above the bar.
        print(level + text, file=sys.stderr, flush=True)
