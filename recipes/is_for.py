"""Fit `is_for` on top of the shipped linkers, and write its weights in place.

python recipes/is_for.py LINKS [--models fast accurate]

LINKS is chat whose messages have labelled parents. The linkers must not have been trained on it,
or they would seem surer than they are.
"""

import argparse
import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from bot_chats import SCRIPTS, Chat, scripts, stretches
from sklearn.linear_model import LogisticRegression

from unbraid import Message, Threader
from unbraid.chat.mentions import Roster
from unbraid.live.is_for import NAMED, TAGGED, UNNAMED, WEIGHTS, describe
from unbraid.models.folder import SHIPPED

N_PLAYS = 6
#: A case, its inputs, and whether the message is for that person.
Example = tuple[str, np.ndarray, bool]


def examples(chats: Iterable[Chat], threader: Threader, *, by_parents: bool) -> Iterator[Example]:
    """Yield one for each labelled message and each of its chat's bots, unless a tag settles it.

    Args:
        by_parents: Whether the labels come from parents. Those have a thread's first message be
            for nobody, even "hi @ana, ...", so one that names the person is left out.
    """
    for chat in chats:
        roster, speakers = Roster(), {who: [name] for who, name in chat.speakers.items()}
        # With no look-ahead `link` gives what `live` does, and is several times quicker.
        linked = threader.link(_as_heard(chat), lookahead=0)
        for answer, message in zip([None] * len(speakers) + chat.answers, linked, strict=True):
            roster.read(message)
            described = {} if answer is None else describe(message, roster, speakers)
            for who, (case, inputs) in described.items():
                misleads = by_parents and case == NAMED and not answer
                if who in speakers and case != TAGGED and not misleads:
                    yield case, inputs, who in answer


def _as_heard(chat: Chat) -> Iterator[Message]:
    """Yield what a live linker hears: its bots are known from the start."""
    for who, name in chat.speakers.items():
        yield Message(name, "", channel="chat", id=f"+{who}", speaker_id=who, kind="system")
    for message in chat.messages:
        yield replace(message, channel="chat")


def played(split: str, times: int, rng: random.Random) -> Iterator[Chat]:
    for _ in range(times):
        for path in sorted((SCRIPTS / split).glob("*.txt")):
            yield from scripts(path, rng, varied=True)


def fit(rows: list[Example], case: str) -> np.ndarray:
    inputs, truth = map(np.array, zip(*(row[1:] for row in rows if row[0] == case), strict=True))
    regression = LogisticRegression(solver="liblinear", fit_intercept=False, random_state=0)
    return regression.fit(inputs, truth).coef_[0].astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("links", type=Path)
    parser.add_argument("--models", nargs="+", default=SHIPPED)
    options = parser.parse_args()
    rows, rng = [], random.Random(0)
    for threader in map(Threader.from_pretrained, options.models):
        rows += examples(stretches(options.links, n_bots=2), threader, by_parents=True)
        rows += examples(played("train", N_PLAYS, rng), threader, by_parents=False)
    np.savez(WEIGHTS, **{case: fit(rows, case) for case in (NAMED, UNNAMED)})


if __name__ == "__main__":
    main()
