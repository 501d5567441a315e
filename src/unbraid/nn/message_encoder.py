"""The `message` encoder: a small transformer over frozen sentence vectors."""

import torch
from torch import Tensor, nn

from unbraid.features.config import FeatureConfig
from unbraid.models.config import PassConfig
from unbraid.nn.encoder import N_SPEAKERS, Batch, Encoder, numbered
from unbraid.nn.gift import GraphWeights, edge_types, graph_attention
from unbraid.nn.precision import lowered

_MASKED = -1e4


class MessageEncoder(Encoder):
    """An `Encoder` in which positions and speakers enter only as relations between messages.

    So a message's vector is the same in any window that holds the `span` messages before it for
    each layer, and those for `centring`. Only the last layer looks ahead, which keeps
    look-ahead from adding up.

    The batch holds, for each message:
        vectors: Its sentence vector, (batch, messages, vector_width).
        cues: Its cues, (batch, messages, n_message_cues).
        behind, ahead: How many earlier and later messages it may see, (batch, messages). These
            also keep apart padding, and conversations that are packed into one row.

    Args:
        whole: Read each row as one whole dialogue, whose `real` messages come first. Then every
            layer looks ahead, and speakers and places, counted from the end, have embeddings.
        ablation: Which of GIFT's weights are tied.
        features: Names the cues.
    """

    def __init__(
        self,
        config: PassConfig,
        vector_width: int,
        *,
        whole: bool = False,
        ablation: str = "none",
        features: FeatureConfig = FeatureConfig(),
    ) -> None:
        super().__init__()
        self.width, self._span = config.width, config.span
        self._centring, self._blind_share = config.centring, config.blind_share
        self._vector_start = features.vector_start
        vector_width -= features.vector_start
        self._vector_scale = vector_width**0.5
        self.drop_vectors = nn.Dropout(config.dropout)
        self.from_vectors = nn.Linear(vector_width, config.vector_rank, bias=False)
        self.embed = nn.Sequential(
            nn.Linear(config.vector_rank + len(features.message_cues), 2 * config.width),
            nn.ReLU(),
            nn.Linear(2 * config.width, config.width),
        )
        nn.init.normal_(self.from_vectors.weight, std=0.1 / self._vector_scale)
        self.addressee = nn.Parameter(torch.zeros(2, config.width))
        self.layers = nn.ModuleList(_Layer(config) for _ in range(config.layers))
        self.graph_weights = GraphWeights(config.layers, ablation)
        self.norm = nn.LayerNorm(config.width)
        self.outline = _Outline(config.width) if whole else None
        for layer in self.layers if whole else ():
            assert isinstance(layer, _Layer)
            layer.offset_logits()

    def reset_addressee(self) -> None:
        nn.init.zeros_(self.addressee)

    def forward(
        self,
        batch: Batch,
        *,
        speakers: Tensor | None = None,
        marked: Tensor | None = None,
        parents: Tensor | None = None,
    ) -> Tensor:
        vectors = batch["vectors"][..., self._vector_start :]
        text = self.from_vectors(vectors) * self._vector_scale
        if self._centring:
            text = text - _running_mean(text, batch["behind"].clamp(max=self._centring))
        if self.training and self._blind_share:
            text = text * (torch.rand_like(text[:, :1, :1]) >= self._blind_share)
        states = self.embed(torch.cat([self.drop_vectors(text), batch["cues"]], dim=-1))
        if marked is not None:
            states = states + self.addressee[marked.long()]
        if self.outline:
            states = states + self.outline(batch["real"], speakers)
        if not self.layers:
            return self.norm(states)

        index = torch.arange(states.shape[1], device=states.device)
        lag = index[:, None] - index
        reached = (lag <= batch["behind"][:, :, None]) & (lag.abs() <= self._span)
        relations = [lag.abs().to(states.dtype).log1p(), lag < 0, lag == 1]
        same = torch.zeros_like(reached)
        if speakers is not None:
            same = (speakers[:, :, None] == speakers[:, None]) & (speakers[:, None] != 0)
        geometry = torch.stack([cue.to(states.dtype) for cue in relations])
        types = None if parents is None else edge_types(parents)

        for depth, layer in enumerate(self.layers):
            sees_ahead = self.outline or depth == len(self.layers) - 1
            ahead = batch["ahead"][:, :, None] if sees_ahead else 0
            mask = torch.where(reached & (-lag <= ahead), 0.0, _MASKED).to(states.dtype)
            scale = None if types is None else self.graph_weights(depth, types)
            with lowered():
                states = layer(states, geometry, same.to(states.dtype), mask, scale).float()
        return self.norm(states)


def _running_mean(values: Tensor, counts: Tensor) -> Tensor:
    """Average so many values before each one, and a zero: (batch, messages, width) for both."""
    index = torch.arange(values.shape[1], device=values.device)
    # In single precision, the rounding of a sum would depend on all the rows before its own.
    exact = values if values.is_mps else values.double()
    counts, sums = torch.minimum(counts, index)[..., None], exact.cumsum(1) - exact
    recent = sums - sums.gather(1, (index[:, None] - counts).expand_as(sums))
    return recent.to(values.dtype) / (counts + 1)


class _Outline(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.places, self.speakers = (nn.Embedding(N_SPEAKERS, width) for _ in range(2))
        for table in (self.places, self.speakers):
            nn.init.normal_(table.weight, std=0.2)

    def forward(self, real: Tensor, speakers: Tensor | None) -> Tensor:
        places = real.flip(1).cumsum(1).flip(1)
        people = places * 0 if speakers is None else numbered(speakers, from_end=True)
        last = N_SPEAKERS - 1
        return self.places(places.clamp(max=last)) + self.speakers(people.clamp(max=last))


class _Layer(nn.Module):
    def __init__(self, config: PassConfig) -> None:
        super().__init__()
        width, self._heads = config.width, config.heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.drop = nn.Dropout(config.dropout)
        # Heads start out different: some near and some far, some on the speaker's own messages.
        geometry = torch.zeros(config.heads, 3)
        geometry[:, 0] = -torch.linspace(0.5, 2.0, config.heads)
        self.geometry_bias = nn.Parameter(geometry)
        self.speaker_bias = nn.Parameter(torch.linspace(3.0, -1.0, config.heads)[:, None, None])

    def offset_logits(self) -> None:
        """Start each head's qᵀk at a constant of its own. Softmax ignores that, until φ scales it.

        Around zero, φ would have nothing to scale, and so almost no gradient.
        """
        query, key, _ = self.project[1].get_parameter("bias").data.view(3, self._heads, -1)
        key.fill_(key.shape[1] ** -0.25)
        query.copy_(key * torch.linspace(2.0, -1.0, self._heads)[:, None])

    def forward(
        self, states: Tensor, geometry: Tensor, same: Tensor, mask: Tensor, scale: Tensor | None
    ) -> Tensor:
        projected = self.project(states).unflatten(-1, (3, self._heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind()
        bias = torch.addcmul(mask[:, None], same[:, None], self.speaker_bias)
        bias = bias + torch.einsum("hr,rqk->hqk", self.geometry_bias, geometry)
        attended = graph_attention(query, key, value, bias=bias, scale=scale)
        states = states + self.drop(self.merge(attended.transpose(1, 2).flatten(2)))
        return states + self.drop(self.feed_forward(states))
