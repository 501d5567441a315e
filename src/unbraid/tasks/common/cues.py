"""Cues for the heads, from a batch alone: what the batch hides, they cannot show."""

import torch
from torch import Tensor

from unbraid.nn.encoder import Batch

N_CUES = 20


def dialogue_cues(batch: Batch, children: Tensor) -> Tensor:
    """Describe each child and each slot before it, shaped (batch, children, slots, N_CUES).

    Args:
        children: Slots, (batch, children).
    """
    speakers, real = batch["speakers"], batch["real"]
    each = torch.arange(len(real), device=real.device)[:, None]
    slots = torch.arange(real.shape[1], device=real.device)
    lags = children[..., None] - slots
    before, after = (lags > 0).float(), (lags < 0).float()
    same = ((speakers[:, :, None] == speakers[:, None]) & (speakers[:, None] != 0)).float()
    mine = same[each, children]
    # How often each slot's speaker has spoken again before the child.
    since = before @ same.tril(-1)
    latest = (since == 0) * before
    own_since = _from_here(mine * before) - mine * before

    words, rarity = batch["words"].long(), batch["rarity"]
    asked = torch.where(rarity > 0, words, -1)[each, children]
    shared = (words[:, None, :, :, None] == asked[:, :, None, None]).any(-1)
    seconds = (batch["clock"][each, children][..., None] - batch["clock"][:, None]).float()
    named = (batch["named"][:, :, None] == speakers[:, None, :, None]).any(-1)
    named = named & (speakers[:, None] != 0)
    cues = [
        lags.clamp(min=0).log1p(),
        lags == 1,
        lags == 2,
        (slots == 0).expand(lags.shape),
        mine,
        latest,
        since.log1p(),
        _from_here(latest * (1 - mine)) / 2,
        own_since.log1p(),
        mine.roll(1, -1) * (slots > 0),
        mine.roll(-1, -1) * (lags > 1),
        (before @ same).log1p(),
        (lags == -1).float() @ same,
        (lags == -2).float() @ same,
        (after @ same).log1p(),
        seconds.nan_to_num().clamp(min=0).log1p() / 4,
        (shared * rarity[:, None].square()).sum(-1).log1p() * 2,
        batch["vectors"][each, children] @ batch["vectors"].transpose(1, 2) * 3,
        named[each, children],
        named.transpose(1, 2)[each, children],
    ]
    return torch.stack([cue.float() for cue in cues], -1) * before[..., None]


def _from_here(values: Tensor) -> Tensor:
    return values.flip(-1).cumsum(-1).flip(-1)
