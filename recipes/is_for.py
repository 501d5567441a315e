"""Train and calibrate `is_for` on top of the shipped linkers, and write its weights in place.

python recipes/is_for.py LINKS [--models fast accurate]

LINKS is a folder with train.jsonl.gz and dev.jsonl.gz, in which messages have labelled parents.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from bot_chats import SCRIPTS, Chat, scripts, stretches
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import binary_cross_entropy_with_logits, dropout

from unbraid import Message, Threader
from unbraid.chat.mentions import Roster
from unbraid.live.is_for import WEIGHTS, probabilities
from unbraid.live.is_for_cues import CUES, Described, describe
from unbraid.live.naming import registered
from unbraid.metrics import calibration_error, positive_f1
from unbraid.models.folder import SHIPPED

N_PLAYS, SCRIPT_WEIGHT = 24, 2.0
PROJECTED, HIDDEN = 6, 48
EPOCHS, BATCH, RATE = 12, 256, 4e-3


@dataclass
class Examples:
    """A row for each message and person: what is seen, whether it is for them, and its weight."""

    rows: list[tuple[np.ndarray, np.ndarray, bool, bool, float]] = field(default_factory=list)

    def add(self, chats: list[Chat], threader: Threader, *, weight: float, others: bool) -> None:
        """Add a row for each of a chat's bots, and with `others` for all who are in question."""
        # With no look-ahead `link` gives what `live` does, and is several times quicker.
        heard = (m for number, chat in enumerate(chats) for m in _as_heard(chat, str(number)))
        linked = threader.link(heard, lookahead=0)
        for chat in chats:
            roster, recent, speakers = Roster(), [], registered(chat.speakers)
            for joining in islice(linked, len(speakers)):
                roster.meet(joining)
            for answer, message in zip(chat.answers, linked, strict=False):
                roster.read(message)
                if answer is not None and (found := describe(message, recent, roster, speakers)):
                    self.rows += [
                        (cues, vectors, called, who in answer, weight)
                        for who, cues, vectors, called in zip(*found, strict=True)
                        if others or who in speakers
                    ]
                recent.append(message)

    def arrays(self) -> tuple[Described, np.ndarray, np.ndarray]:
        cues, vectors, called, truth, weights = map(np.array, zip(*self.rows, strict=True))
        return Described([], cues, vectors, called), truth, weights


def _as_heard(chat: Chat, channel: str) -> Iterator[Message]:
    """Yield what a live linker hears: its bots are known from the start."""
    for who, name in chat.speakers.items():
        yield Message(name, "", channel=channel, id=f"+{who}", speaker_id=who, kind="system")
    for message in chat.messages:
        yield replace(message, channel=channel)


def played(split: str, times: int) -> Iterator[Chat]:
    rng = random.Random(0)
    for _ in range(times):
        for path in sorted((SCRIPTS / split).glob("*.txt")):
            yield from scripts(path, rng, varied=True)


def fit(examples: Examples) -> dict[str, np.ndarray]:
    found, truth, weights = examples.arrays()
    cue = dict(zip(CUES, found.cues.T > 0, strict=True))
    # In archives, a stranger's tag is often just another name of the person who is answered. A bot
    # knows its own names, so it must not learn from those.
    aliased = cue["stranger_leads"] & ~cue["named"] & ~cue["given_reply"] & truth
    # Where the message opens or closes with their tag, the network is never asked.
    cues, vectors, truth, weights = (
        torch.tensor(column[~found.called & ~aliased], dtype=torch.float32)
        for column in (found.cues, found.vectors, truth, weights)
    )
    torch.manual_seed(0)
    projection = torch.nn.Linear(vectors.shape[1], PROJECTED, bias=False)
    hidden, output = torch.nn.Linear(cues.shape[1] + PROJECTED, HIDDEN), torch.nn.Linear(HIDDEN, 1)
    layers = torch.nn.ModuleList([projection, hidden, output])
    optimizer = torch.optim.AdamW(layers.parameters(), weight_decay=0.1)
    n_steps = EPOCHS * -(-len(cues) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, total_steps=n_steps)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(cues)).split(BATCH):
            # The scripts have few distinct phrases, which noise keeps it from learning by heart.
            inputs = torch.cat([cues[rows], projection(dropout(vectors[rows], 0.5))], 1)
            logits = output(dropout(hidden(inputs).relu(), 0.1))[:, 0]
            optimizer.zero_grad()
            binary_cross_entropy_with_logits(logits, truth[rows], weights[rows]).backward()
            optimizer.step()
            schedule.step()
    tensors = {
        "projection": projection.weight.T,
        "hidden": hidden.weight.T,
        "hidden_bias": hidden.bias,
        "output": output.weight[0],
        "output_bias": output.bias[0],
    }
    return {name: tensor.detach().numpy().copy() for name, tensor in tensors.items()}


def calibrate(weights: dict[str, np.ndarray], examples: Examples) -> None:
    """Scale and shift the logit on new chat. The linkers are too sure of what they trained on."""
    found, truth, _ = examples.arrays()
    chances = probabilities(found, weights)[~found.called].clip(1e-6, 1 - 1e-6)
    line = LogisticRegression().fit(np.log(chances / (1 - chances))[:, None], truth[~found.called])
    scale, shift = np.float32(line.coef_[0, 0]), np.float32(line.intercept_[0])
    weights["output"] *= scale
    weights["output_bias"] = weights["output_bias"] * scale + shift


def report(name: str, weights: dict[str, np.ndarray], examples: Examples) -> None:
    found, truth, _ = examples.arrays()
    chances = probabilities(found, weights)
    print(
        f"{name}: F1 {positive_f1(chances >= 0.5, truth):.1f},",
        f"the linker alone {positive_f1(found.cues[:, 0] >= 1, truth):.1f},",
        f"calibration error {calibration_error(chances, truth):.1f}",
    )


def gather(links: Path, threaders: list[Threader]) -> tuple[Examples, Examples, Examples]:
    """Return the examples to train on, and those of dev chat and of dev scripts."""
    train, dev, dev_scripts = Examples(), Examples(), Examples()
    real = list(stretches(links / "train.jsonl.gz", n_bots=2, platform_replies=True))
    written = list(played("train", N_PLAYS))
    for chats in (real, written):
        random.Random(0).shuffle(chats)
    for turn, threader in enumerate(threaders):
        share = slice(turn, None, len(threaders))
        train.add(real[share], threader, weight=1, others=True)
        train.add(written[share], threader, weight=SCRIPT_WEIGHT, others=False)
        unseen = list(stretches(links / "dev.jsonl.gz", n_bots=2))
        dev.add(unseen, threader, weight=1, others=False)
        dev_scripts.add(list(played("dev", 4)), threader, weight=1, others=False)
    return train, dev, dev_scripts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("links", type=Path)
    parser.add_argument("--models", nargs="+", default=SHIPPED)
    options = parser.parse_args()
    train, dev, dev_scripts = gather(
        options.links, [*map(Threader.from_pretrained, options.models)]
    )
    weights = fit(train)
    calibrate(weights, Examples(dev.rows + dev_scripts.rows))
    report("dev", weights, dev)
    report("dev scripts", weights, dev_scripts)
    np.savez(WEIGHTS, **weights)


if __name__ == "__main__":
    main()
