"""The graph predictor: a score for each (message, candidate parent) pair."""

import torch
from torch import Tensor, nn

#: The score of a place that holds no candidate. Finite, so that an empty row has no NaN.
IMPOSSIBLE = -1e4


class GraphPredictor(nn.Module):
    """Scores pair(a, b) = [a; b; a − b; a ⊙ b] and the pair's cues with an MLP.

    With no cues, no thread start and no blocks it is the 4d → d → tanh → 1 predictor of Li et al.
    (ACL 2023). The weights on a − b are folded into those on a and b, which then run once a
    message and not once a pair.

    Args:
        width: The width of the encoder's vectors.
        hidden_width: The width of a pair's state.
        n_cues: The number of cues for each pair.
        n_blocks: Residual blocks, in each of which a candidate sees a summary of its rivals.
        thread_start: Whether the first candidate, the message itself, can be chosen.
    """

    def __init__(
        self,
        width: int,
        *,
        hidden_width: int,
        n_cues: int = 0,
        n_blocks: int = 0,
        thread_start: bool = True,
    ) -> None:
        super().__init__()
        self._thread_start = thread_start
        self.child = nn.Linear(width, hidden_width)
        self.parent = nn.Linear(width, hidden_width, bias=False)
        self.pair = nn.Linear(width + n_cues, hidden_width, bias=False)
        self.blocks = nn.ModuleList(_Rivals(hidden_width) for _ in range(n_blocks))
        self.score = nn.Linear(hidden_width, 1)
        # The encoder's vectors are normalised and the cues are small: even out their shares.
        with torch.no_grad():
            self.pair.weight[:, :width] *= 0.2
            self.pair.weight[:, width:] *= 2.0
            self.child.weight *= 0.4
            self.parent.weight *= 0.4

    def forward(self, states: Tensor, candidates: Tensor, cues: Tensor | None = None) -> Tensor:
        """Return logits shaped (batch, children, candidates).

        Args:
            states: Message vectors, (batch, messages, width).
            candidates: Indices into those, (batch, children, candidates). Each row opens with
                the child itself, which stands for "starts a thread". Negative ones are padding.
            cues: (batch, children, candidates, n_cues).
        """
        offsets = torch.arange(states.shape[0], device=states.device) * states.shape[1]
        index = candidates.clamp(min=0) + offsets[:, None, None]
        parents = _rows(states, index)
        children = _rows(states, index[:, :, :1])
        pairs = children * parents
        if cues is not None:
            pairs = torch.cat([pairs, cues], dim=-1)
        hidden = self.pair(pairs) + self.child(children) + _rows(self.parent(states), index)

        allowed = candidates >= 0
        if not self._thread_start:
            allowed = allowed & (candidates != candidates[:, :, :1])
        mask = torch.where(allowed, 0.0, IMPOSSIBLE)[..., None]
        for block in self.blocks:
            hidden = block(hidden, mask)
        return (self.score(hidden.tanh()) + mask).squeeze(-1)

    @property
    def reads_states(self) -> bool:
        return any(weights.any() for weights in self._state_weights())

    @torch.no_grad()
    def forget_states(self) -> None:
        """Zero the weights on message vectors, so that only the cues count."""
        for weights in self._state_weights():
            weights.zero_()

    def _state_weights(self) -> list[Tensor]:
        width = self.child.in_features
        return [self.child.weight, self.parent.weight, self.pair.weight[:, :width]]


class _Rivals(nn.Module):
    """Adds to each pair's state an attention-weighted mean over all its child's candidates."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own = nn.Linear(width, width)
        self.weigh = nn.Linear(width, 1)
        self.rivals = nn.Linear(width, width, bias=False)

    def forward(self, hidden: Tensor, mask: Tensor) -> Tensor:
        hidden = hidden.relu()
        weights = (self.weigh(hidden) + mask).transpose(-1, -2).softmax(-1)
        return hidden + self.own(hidden) + self.rivals(weights @ hidden)


def _rows(states: Tensor, index: Tensor) -> Tensor:
    """Pick message vectors by their place in the flattened batch, (*index.shape, width)."""
    picked = states.flatten(0, 1).index_select(0, index.flatten())
    return picked.view(*index.shape, states.shape[-1])
