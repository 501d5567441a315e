"""Learn which words are topical, and score the keywords against titles that people gave threads.

    python recipes/keywords.py DATA          # train, and write the shipped weights
    python recipes/keywords.py DATA --test   # score the shipped weights

DATA is the folder that holds `modern/` and `communities/`. No labels are needed: a word is topical
to the degree that the next speakers take it up.
"""

import argparse
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

import unbraid
from unbraid.insights.keywords import N_KEYWORDS, WEIGHTS, Keywords, words
from unbraid.insights.wording import wording

#: The project reports scores on these.
LEFT_OUT = ("futureofcoding", "dd2030", "lean")
MESSAGES_PER_ARCHIVE = 15_000
#: A word is taken up if another speaker has it in one of so many next messages.
NEXT = 8
LEAST_USES = 4
#: The weight of a word stops growing at so many uses.
MOST_USES = 100


def uptake(archive: Path) -> Iterator[tuple[str, float, int]]:
    """Yield each word, how often it is taken up beyond what chance gives, and its uses."""
    messages = islice(unbraid.read(archive), MESSAGES_PER_ARCHIVE)
    said = [(m.speaker_id, set(words(m.text))) for m in messages if m.kind == "message"]
    uses, taken, chances = Counter(), Counter(), Counter()
    for at, (speaker, own) in enumerate(said):
        others = [theirs for other, theirs in said[at + 1 : at + 1 + NEXT] if other != speaker]
        uses.update(own)
        taken.update(own & set().union(*others))
        chances.update(dict.fromkeys(own, sum(map(len, others))))
    total = uses.total()
    for word, n in uses.items():
        if n >= LEAST_USES:
            by_chance = 1 - math.exp(-chances[word] / n * n / total)
            yield word, taken[word] / n - by_chance, n


def train(data: Path) -> None:
    rows = []
    for archive in sorted((data / "modern" / "archives").glob("*.jsonl.gz")):
        if not any(name in archive.name for name in LEFT_OUT):
            said, excess, uses = zip(*uptake(archive), strict=True)
            weights = np.sqrt(np.minimum(uses, MOST_USES))
            # Some communities echo each other more than others do.
            excess = np.array(excess) / max(np.average(excess, weights=weights), 0.05)
            rows += zip(said, np.minimum(excess, 4), weights, strict=True)
    said, excess, weights = zip(*rows, strict=True)
    seen = wording(said)
    model = Ridge(alpha=30).fit(sparse.hstack([seen.dense, seen.buckets], "csr"), excess, weights)
    dense, buckets = np.split(model.coef_, [seen.dense.shape[1]])
    # Rounded weights compress far better.
    arrays = {"dense": dense, "buckets": buckets.round(2), "bias": model.intercept_}
    np.savez_compressed(WEIGHTS, **{name: np.float16(array) for name, array in arrays.items()})


def titled_threads(path: Path) -> dict[tuple[str, str], list[unbraid.Message]]:
    """Return Zulip's threads by their channel and their title."""
    threads = defaultdict(list)
    for record in map(json.loads, path.read_text("utf-8").splitlines()):
        # The archive spells a sign as a full stop and its code.
        title = re.sub(r"\.([0-9A-F]{2})", lambda code: chr(int(code[1], 16)), record["thread"])
        threads[record["channel"], title].append(unbraid.Message(**record))
    return threads


def by_rule(thread: list[unbraid.Message], holders: Counter, n_threads: int) -> list[str]:
    """TF-IDF, over all the threads."""
    counts = Counter(word for message in thread for word in words(message.text))
    weights = {word: n * math.log(n_threads / holders[word]) for word, n in counts.items()}
    return sorted(weights, key=weights.get, reverse=True)[:N_KEYWORDS]


def test(path: Path) -> None:
    threads, channels = titled_threads(path), defaultdict(Keywords)
    holders = Counter(
        word for thread in threads.values() for word in {w for m in thread for w in words(m.text)}
    )
    hits = defaultdict(list)
    for (channel, title), thread in threads.items():
        wanted = set(words(title))
        hits["TF-IDF"] += [word in wanted for word in by_rule(thread, holders, len(threads))]
        hits["keywords"] += [word in wanted for word in channels[channel].of(thread[:200])]
    shares = (f"{name} {np.mean(found):.1%} of {len(found):,}" for name, found in hits.items())
    print(f"{path.name}, in the thread's title:", ", ".join(shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--test", action="store_true")
    options = parser.parse_args()
    if options.test:
        test(options.data / "communities" / "zulip.jsonl")
    else:
        train(options.data)


if __name__ == "__main__":
    main()
