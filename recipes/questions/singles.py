"""Single messages of the training archives, labelled by their text alone."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from stretches import LABELS

from unbraid import Message

#: The probability that a message asks, by its label.
ASKS = {"yes": 1.0, "depends": 0.5, "no": 0.0}


def singles(data: Path) -> Iterator[tuple[str, Message, float]]:
    """Yield the source of each, the message, and the probability that it asks."""
    sources = defaultdict(dict)
    for row in map(json.loads, (LABELS / "singles.jsonl").read_text("utf-8").splitlines()):
        for label, asks in ASKS.items():
            sources[row["source"]] |= {(row["channel"], name): asks for name in row[label]}
    for source, labels in sources.items():
        path = data / "modern" / "archives" / f"{source}.jsonl.gz"
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for record in map(json.loads, lines):
                if (asks := labels.get((record["channel"], record["id"]))) is not None:
                    yield source, Message("someone", record["text"], speaker_id="someone"), asks
