"""Scores for answer spans, as in SQuAD 2.0. An empty answer says that there is none."""

import re
import string
from collections import Counter
from collections.abc import Sequence

from unbraid.metrics.links import f1

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def answer_scores(answer: str, accepted: Sequence[str]) -> tuple[float, float]:
    """Return exact match and token F1, each against the accepted answer that suits it best."""
    ours = _words(answer)
    golds = [words for words in map(_words, accepted) if words] or [[]]
    overlaps = (f1((Counter(ours) & Counter(gold)).total(), len(ours), len(gold)) for gold in golds)
    exact = 100.0 * (ours in golds)
    return exact, max(exact, *overlaps)


def _words(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split()
