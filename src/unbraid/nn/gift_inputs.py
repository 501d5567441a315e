"""From linked messages to a batch for a model that has had `add_gift`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from unbraid.chat import Message
from unbraid.errors import InputError

# What pads each column but `input_ids`. Others get 0. Hugging Face's losses pass over -100.
_PADDING = {"owners": -1, "parents": -1, "labels": -100}


def encode_dialogue(
    tokenizer: Any,
    messages: Sequence[Message],
    *,
    max_tokens: int = 256,
    speakers: bool = True,
    last_edge: bool = False,
) -> dict[str, list[int]]:
    """Return one example: `input_ids`, `attention_mask`, `owners` and `parents`.

    `owners` has each token's message, and `parents` each message's parent, or -1 if it has none
    among these. The text is `[CLS] U1 [CLS] U2 [SEP]`, or for a tokenizer that has no [CLS], a line
    for each message.

    Args:
        messages: Some of what `Threader.link` yields, or others whose `reply_to` is known.
        max_tokens: The longest messages lose their ends to fit, so every edge stays.
        speakers: Whether each message opens with its speaker's name.
        last_edge: Whether to show the last message's parent, which gives its addressee away.
    """
    if not any(message.reply_source for message in messages):
        raise InputError("these messages have no links: pass them through Threader.link first")
    texts = [f"{m.speaker}: {m.text}" if speakers else m.text for m in messages]
    # "[SEP]" in a message is text.
    pieces = tokenizer(
        [text.encode("utf-8", "replace").decode() for text in texts],
        add_special_tokens=False,
        split_special_tokens=True,
        truncation=True,
        max_length=max_tokens,
    ).input_ids
    for_lines = tokenizer.cls_token_id is None
    opening = [] if for_lines else [tokenizer.cls_token_id]
    closing = tokenizer("\n", add_special_tokens=False).input_ids if for_lines else []
    first = [tokenizer.bos_token_id] if for_lines and tokenizer.bos_token_id is not None else []
    last = [] if for_lines else [tokenizer.sep_token_id]

    room = max_tokens - len(first + last) - len(messages) * len(opening + closing)
    if room < len(messages):
        raise InputError(f"{len(messages)} messages do not fit in {max_tokens} tokens")
    most = next(n for n in range(room, 0, -1) if sum(min(len(p), n) for p in pieces) <= room)
    pieces = [opening + piece[:most] + closing for piece in pieces]
    pieces[0] = first + pieces[0]
    pieces[-1] += last

    places = {(m.channel, m.id or str(n)): n for n, m in enumerate(messages)}
    parents = [places.get((m.channel, m.reply_to or ""), -1) for m in messages]
    owners = [number for number, piece in enumerate(pieces) for _ in piece]
    return {
        "input_ids": [token for piece in pieces for token in piece],
        "attention_mask": [1] * len(owners),
        "owners": owners,
        "parents": parents if last_edge else [*parents[:-1], -1],
    }


@dataclass(frozen=True)
class GiftCollator:
    """Pads examples from `encode_dialogue` into a batch. Pass it to `Trainer` as `data_collator`.

    An example may also have `labels`: one, or one for each token.
    """

    tokenizer: Any

    def __call__(self, examples: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        batch = {}
        for name in examples[0]:
            rows = [torch.as_tensor(example[name]) for example in examples]
            padded = self._padded(name, rows) if rows[0].ndim else torch.stack(rows)
            batch["labels" if name == "label" else name] = padded
        return batch

    def _padded(self, name: str, rows: list[Tensor]) -> Tensor:
        value = (_PADDING | {"input_ids": self.tokenizer.pad_token_id}).get(name) or 0
        side = "right" if name == "parents" else self.tokenizer.padding_side
        return nn.utils.rnn.pad_sequence(rows, True, value, side)
