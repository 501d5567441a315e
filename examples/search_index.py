"""Put whole threads into a full-text index, so that a hit brings its question and its answer.

python examples/search_index.py examples/chat.log "backup cron"
"""

import argparse
import json
import sqlite3
import tempfile
from pathlib import Path

import unbraid


def build_index(export: str, model: str | None) -> sqlite3.Connection:
    index = sqlite3.connect(":memory:")
    index.execute("CREATE VIRTUAL TABLE threads USING fts5(channel, text, tokenize = porter)")
    linked = unbraid.Threader.from_pretrained(model).link(unbraid.read(export))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "threads.jsonl")
        unbraid.write(linked, path, by_thread=True, max_chars=2_000)
        with path.open(encoding="utf-8") as lines:
            threads = (record for record in map(json.loads, lines) if record["kind"] == "message")
            index.executemany("INSERT INTO threads VALUES (:channel, :text)", threads)
    return index


def search(index: sqlite3.Connection, words: str) -> list[tuple[str, str]]:
    """Return the best threads that have all the words, in any of their messages."""
    query = " ".join('"' + word.replace('"', '""') + '"' for word in words.split())
    found = index.execute("SELECT * FROM threads WHERE text MATCH ? ORDER BY rank LIMIT 3", [query])
    return found.fetchall()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Search a chat export by thread.")
    parser.add_argument("export")
    parser.add_argument("words")
    parser.add_argument("--model")
    options = parser.parse_args()
    for channel, text in search(build_index(options.export, options.model), options.words):
        print(f"--- {channel}\n{text}\n")
