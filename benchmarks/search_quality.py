"""How often a search has a query's answer in its first three passages, and how often it has no hit.

    python benchmarks/search_quality.py DATA [--split test] [--model best]

DATA is the folder that holds `modern/`. A split's stretches all go into one index, with only the
replies that their platforms recorded. `labels/search` has the model-written queries.
"""

import argparse
import json
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import mean

from workload import header, row

import unbraid
from unbraid.chat.identity import without_links
from unbraid.search import Index
from unbraid.search.passages import MAX_CHARS
from unbraid.search.terms import query_terms, text_terms
from unbraid.writers.passages import passages

QUERIES = Path(__file__).parents[1] / "labels" / "search"
FILES = {"dev": ("links/dev", "casual/train"), "test": ("unseen/dev",)}

#: From a query to the channel and the message ids of each of its first three passages.
Searcher = Callable[[str], list[tuple[str, list[str]]]]


def read_lines(name: str) -> list[dict]:
    return list(map(json.loads, (QUERIES / f"{name}.jsonl").read_text("utf-8").splitlines()))


def chat(data: Path, split: str) -> Iterator[unbraid.Message]:
    """Yield all of the split's first file, and those stretches of the rest that have a query."""
    asked = {query["channel"] for query in read_lines(split)}
    for number, name in enumerate(FILES[split]):
        for message in unbraid.read(data / "modern" / f"{name}.jsonl.gz"):
            if not number or message.channel in asked:
                recorded = message.reply_to and message.meta.get("labelled_by") == "platform"
                yield message if recorded else without_links(message)


def words_alone(linked: Iterable[unbraid.Message]) -> Searcher:
    """The simple rule: BM25 on threads, cut into parts of the same size as a passage."""
    parts = list(passages(linked, MAX_CHARS))
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE words USING fts5(terms, tokenize='porter ascii')")
    rows = ((n, " ".join(text_terms(part["text"]))) for n, part in enumerate(parts))
    database.executemany("INSERT INTO words (rowid, terms) VALUES (?, ?)", rows)

    def search(query: str) -> list[tuple[str, list[str]]]:
        statement = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank LIMIT 3"
        found = database.execute(statement, [" OR ".join(f'"{t}"' for t in query_terms(query))])
        return [(parts[n]["channel"], parts[n]["message_ids"]) for (n,) in found]

    return search


def measure(name: str, search: Searcher, queries: list[dict]) -> None:
    right = defaultdict(list)
    for query in queries:
        found = search(query["query"])
        if query["answer"] is None:
            right["nothing"].append(not found)
            continue
        is_found = any(c == query["channel"] and query["answer"] in ids for c, ids in found)
        same = query["channel"].split("_")[1] == query["language"]
        right["all"].append(is_found)
        right["same" if same else "other"].append(is_found)
    groups = (right[kind] for kind in ("all", "same", "other", "nothing"))
    row(name, *(f"{mean(group):.1%} of {len(group)}" for group in groups))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=FILES, default="test")
    parser.add_argument("--model")
    options = parser.parse_args()
    queries, messages = read_lines(options.split), list(chat(options.data, options.split))
    print(f"{len(messages):,} messages")
    header("Search", "All", "Same language", "Another language", "No hit, where none is right")
    linked = unbraid.Threader.from_pretrained("accurate").link(messages)
    measure("BM25 on threads", words_alone(linked), queries)
    with tempfile.TemporaryDirectory() as folder:
        index = Index(Path(folder, "chat.db"), options.model)
        index.add(messages)

        def search(query: str) -> list[tuple[str, list[str]]]:
            return [(hit.channel, hit.message_ids) for hit in index.search(query, 3)]

        measure(options.model or "The default", search, queries)


if __name__ == "__main__":
    main()
