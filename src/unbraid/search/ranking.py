"""Score passages for a query.

Every message is scored by its vector and its words. The passages around the best are then scored
whole. `benchmarks/search_quality.py` measures the result, and its dev queries set the weights.
"""

import math
import sqlite3
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from unbraid.features.table import Array
from unbraid.models.multilingual import MULTILINGUAL, StaticVectors, unit
from unbraid.models.transformer import TRANSFORMER
from unbraid.search.passages import Hit, Passage
from unbraid.search.rows import row_at
from unbraid.search.terms import query_terms
from unbraid.search.vectors import Vectors

#: A passage that scores less is about something else.
LEAST_SCORE = 0.5

_MOST_TERMS = 32
_CANDIDATES = 30
# Of the first scores, a message that has all the query's words gets so much beside its cosine.
_WORDS = 0.7
# The static table reads only the ends of a longer text.
_CHUNK = 280


class Signs(NamedTuple):
    """What a passage's score is made of, or the weight of each.

    Attributes:
        meaning: The cosine of the query and the matching message.
        passage_meaning: The same for the passage's mean vector.
        words: The share of the query's words that the message has. Rare ones count more.
        passage_words: The same for the whole passage.
        kindred_words: How near the query's word pieces are to their nearest in the passage, by the
            static vectors. This finds a translated term, even far into a long message.
        length: The logarithm of the passage's length, since a long one matches more by chance.
        asks: 1 if the message is a question, which says what its passage is about.
    """

    meaning: float
    passage_meaning: float
    words: float
    passage_words: float
    kindred_words: float
    length: float
    asks: float
    constant: float = 1.0


_WEIGHTS = {
    TRANSFORMER: Signs(8.0, 4.5, 4.0, 1.5, 5.3, -0.4, 0.7, -7.0),
    MULTILINGUAL: Signs(1.0, 1.6, 3.0, 2.0, 8.5, -0.7, 0.7, -2.75),
}


class Search:
    """One query on an open index."""

    def __init__(self, database: sqlite3.Connection, vectors: Vectors, query: str) -> None:
        self._database, self._vectors = database, vectors
        self._vector = vectors.embedder.embed([query])[0]
        self._cosines = vectors.cosines(self._vector)
        self._piece_weights, self._pieces = _static().pieces([query])

        terms = query_terms(query)[:_MOST_TERMS]
        #: Whether each row has each term, (terms, rows).
        self._has = np.zeros((len(terms), len(vectors.numbers)), bool)
        for has, term in zip(self._has, terms, strict=True):
            has[self._rows("SELECT rowid FROM words WHERE words MATCH ?", f'"{term}"')] = True
        counts = np.array([np.count_nonzero(has) for has in self._has])
        rarity = np.log1p((len(vectors.numbers) - counts + 0.5) / (counts + 0.5))
        self._shares = rarity / rarity.sum()
        self._rarest_first = [terms[n] for n in np.argsort(counts, kind="stable") if counts[n]]
        self._words = np.zeros(len(vectors.numbers))
        for has, share in zip(self._has, self._shares, strict=True):
            self._words[has] += share

    def hits(self, condition: str, statuses: list[str], limit: int) -> list[Hit]:
        """Return the best hits. None holds the matching message of another.

        Args:
            condition: What the matching message must meet, in SQL, unless it is empty.
            statuses: Those that the passage's question may have, unless there are none.
        """
        scored: list[tuple[float, Passage]] = []
        chosen: list[tuple[float, Passage]] = []
        for rows in self._candidates(condition, max(_CANDIDATES, 4 * limit)):
            n_before = len(scored)
            for row in rows:
                passage = self._passage(row)
                status = passage and passage.question and passage.question.status
                if not passage or (statuses and status not in statuses):
                    continue
                if (score := self._score(row, passage)) >= LEAST_SCORE:
                    scored.append((score, passage))
            chosen = _distinct(scored)[:limit]
            if len(chosen) == limit or len(scored) - n_before < len(rows) / 2:
                break
        return [passage.hit(score) for score, passage in chosen]

    def signs(self, row: int, passage: Passage) -> Signs:
        rows = self._vectors.rows([each.number for each in passage.rows])
        sizes = {each.number: len(each.text.encode()) for each in passage.rows}
        # "ok" and "thanks" say little of what a passage is about.
        weights = np.log1p([min(sizes[n], 300) for n in self._vectors.numbers[rows]]) ** 2
        texts = (each.text for each in passage.rows)
        chunks = [text[n : n + _CHUNK] for text in texts for n in range(0, len(text), _CHUNK)]
        nearest = (self._pieces @ _static().pieces(chunks)[1].T).max(1, initial=0)
        return Signs(
            meaning=self._cosines[row],
            passage_meaning=unit(weights @ self._vectors.at(rows)) @ self._vector,
            words=self._words[row],
            passage_words=self._shares @ self._has[:, rows].any(1),
            kindred_words=self._piece_weights @ nearest**2 / (self._piece_weights.sum() or 1),
            length=math.log(min(sum(sizes.values()), 2_000)),
            asks=passage.match.status is not None,
        )

    def _score(self, row: int, passage: Passage) -> float:
        merit = np.dot(self.signs(row, passage), _WEIGHTS[self._vectors.embedder.name])
        score = 1 / (1 + math.exp(-merit / 2))
        # Whatever the vectors say, a message that has every word of the query is a hit.
        has_all = len(self._has) and self._has[:, row].all()
        return max(score, LEAST_SCORE) if has_all else score

    def _passage(self, row: int) -> Passage | None:
        match = row_at(self._database, int(self._vectors.numbers[row]))
        return match and Passage(self._database, match, self._rarest_first)

    def _candidates(self, condition: str, size: int) -> Iterator[list[int]]:
        """Yield the rows that meet the condition, in batches, the likeliest first."""
        first_scores = self._cosines + _WORDS * self._words

        def likeliest(rows: Array, count: int) -> list[int]:
            # The vector of a long message misses its end, and so words alone also name some.
            return sorted({*_top(first_scores, rows, count), *_top(self._words, rows, count // 5)})

        rows, batch = np.arange(len(first_scores)), list[int]()
        if condition:
            # To list all that a wide filter keeps is slow, and the first batch is mostly enough.
            some = str(self._vectors.numbers[likeliest(rows, 10 * size)].tolist())
            among = "json_each(?) CROSS JOIN messages ON number = value"
            kept = np.sort(self._rows(f"SELECT number FROM {among} WHERE {condition}", some))
            if len(kept) >= 3 * size:
                yield (batch := likeliest(kept, size))
            rows = np.sort(self._rows(f"SELECT number FROM messages WHERE {condition}"))
        while len(rows := rows[~np.isin(rows, batch)]):
            yield (batch := likeliest(rows, size))

    def _rows(self, query: str, *values: str) -> Array:
        """Return the rows of the numbers that a query selects. As one text they come far sooner."""
        joined = f"WITH found (number) AS ({query}) SELECT group_concat(number) FROM found"
        (numbers,) = self._database.execute(joined, values).fetchone()
        return self._vectors.rows(np.fromstring(numbers or "", np.int64, sep=","))


def _top(scores: Array, rows: Array, count: int) -> list[int]:
    """Return those of the rows that have the highest scores. Of equals, the latest."""
    among = scores[rows]
    least = np.partition(among, -count)[-count] if len(rows) > count else -np.inf
    return np.concatenate([rows[among == least][-count:], rows[among > least]])[-count:].tolist()


def _distinct(scored: list[tuple[float, Passage]]) -> list[tuple[float, Passage]]:
    shown: set[int] = set()
    matches: set[int] = set()
    found = []
    for score, passage in sorted(scored, key=lambda each: (-each[0], -each[1].match.number)):
        numbers = {row.number for row in passage.rows}
        if passage.match.number not in shown and matches.isdisjoint(numbers):
            shown |= numbers
            matches.add(passage.match.number)
            found.append((score, passage))
    return found


@cache
def _static() -> StaticVectors:
    return StaticVectors()
