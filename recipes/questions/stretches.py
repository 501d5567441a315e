"""The stretches of chat whose questions are labelled. labels/questions/README.md describes them."""

import gzip
import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from unbraid import Message

LABELS = Path(__file__).parents[2] / "labels" / "questions"


@dataclass
class Stretch:
    """A run of one channel's messages, as an export would have them.

    Attributes:
        source: Its platform, language and community, as in `slack_ja_vimjp`.
        channel: That of its messages: its number in its split.
        labelled: The ids of the messages that were labelled. The others are context.
        questions: The status and the answer's id of each question, by its id.
    """

    source: str
    file: str
    channel: str
    messages: list[Message]
    labelled: set[str]
    questions: dict[str, tuple[str, str | None]]

    @property
    def language(self) -> str:
        return self.source.split("_")[1]


def stretches(data: Path, split: str) -> list[Stretch]:
    """Return the stretches of `train` or `test`. `data` is the folder that holds `modern/`."""
    found = []
    for label in map(json.loads, (LABELS / f"{split}.jsonl").read_text("utf-8").splitlines()):
        records = _channels(data, label["file"])[label["channel"]]
        ids = [record["id"] for record in records]
        first, start, last = (ids.index(label[name]) for name in ("first", "start", "last"))
        channel, known = str(len(found)), set(ids[first : last + 1])
        messages = [_exported(each, channel, known) for each in records[first : last + 1]]
        asked = {name: (status, answer) for name, status, answer in label["questions"]}
        labelled = set(ids[start : last + 1])
        found.append(Stretch(label["source"], label["file"], channel, messages, labelled, asked))
    return found


@cache
def _channels(data: Path, name: str) -> dict[str, list[dict]]:
    with gzip.open(data / "modern" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        records = list(map(json.loads, lines))
    channels = defaultdict(list)
    for record in records:
        channels[record["channel"]].append(record)
    return channels


def _exported(record: dict, channel: str, known: set[str]) -> Message:
    """Keep the replies and threads that the platform recorded, and none that a model labelled."""
    meta = record.get("meta", {})
    given = meta.get("labelled_by") != "model" and record.get("reply_to") in known
    return Message(
        record["speaker"],
        record["text"],
        channel=channel,
        id=record["id"],
        speaker_id=record.get("speaker_id"),
        time=record.get("time"),
        kind=record.get("kind", "message"),
        reply_to=record["reply_to"] if given else None,
        thread=record.get("thread", meta.get("platform_thread")),
        meta={"bot": True} if meta.get("bot") else {},
    )
