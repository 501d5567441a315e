"""The linker: one pass drafts a reply graph, and another may refine it with GIFT."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from unbraid.features.config import FeatureConfig
from unbraid.features.graph_cues import DRAFT_SCORE
from unbraid.features.rows import NO_CANDIDATE
from unbraid.models.config import ModelConfig, PassConfig
from unbraid.nn.encoder import Batch, Encoder
from unbraid.nn.graph_predictor import GraphPredictor
from unbraid.nn.layouts import PADDING
from unbraid.nn.message_encoder import MessageEncoder
from unbraid.nn.token_encoder import TokenEncoder


class PredictorInputs(NamedTuple):
    """The arguments of `LinkPass.predict`, for children that each end a dialogue of their own.

    Attributes:
        states: (children, messages, width).
        candidates: Indices into those, (children, 1, candidates).
        pair_cues: (children, 1, candidates, cues).
    """

    states: Tensor
    candidates: Tensor
    pair_cues: Tensor


class LinkPass(nn.Module):
    """An encoder and a graph predictor. Its batch has the fields of `PassInputs`.

    Attributes:
        context: How many earlier messages the threader shows it: `ModelConfig.context`.
    """

    def __init__(
        self,
        config: PassConfig,
        features: FeatureConfig,
        encoder: Encoder,
        *,
        context: int,
        refines: bool = False,
    ) -> None:
        super().__init__()
        self._refines, self._config, self.features = refines, config, features
        self.context = context
        n_draft_cues = len(features.draft_cues)
        self._draft_score = n_draft_cues + features.refine_cues.index(DRAFT_SCORE)
        self._cues = slice(
            0 if config.pair_cues else n_draft_cues,
            n_draft_cues + (len(features.refine_cues) if refines and config.graph_cues else 0),
        )
        self.encoder = encoder
        self.predictor = GraphPredictor(
            encoder.width,
            hidden_width=config.pair_width,
            n_cues=self._cues.stop - self._cues.start,
            n_blocks=config.pair_blocks,
            thread_start=config.thread_start,
        )

    def forward(self, batch: Batch) -> Tensor:
        """Return logits shaped (batch, children, candidates)."""
        if isinstance(self.encoder, TokenEncoder):
            return self.predict(*self.read(batch)).view(batch["candidates"].shape)
        parents = batch["parents"] if self._refines and self._config.gift else None
        states = self.encoder(batch, speakers=batch["speakers"], parents=parents)
        logits = self.predict(states, batch["candidates"], batch["pair_cues"])
        # The second pass starts from half the draft's log-probability: the cue is a quarter of it.
        return logits + 2 * batch["pair_cues"][..., self._draft_score] if self._refines else logits

    def predict(self, states: Tensor, candidates: Tensor, pair_cues: Tensor) -> Tensor:
        """Run the predictor on those of the cues that this pass uses."""
        return self.predictor(states, candidates, pair_cues[..., self._cues])

    def read(self, batch: Batch) -> PredictorInputs:
        """Encode the dialogue up to each child: tokens attend both ways, and would see ahead."""
        encoder = self.encoder
        assert isinstance(encoder, TokenEncoder)
        candidates, size = batch["candidates"], encoder.config.max_messages
        windows = torch.arange(len(candidates), device=candidates.device)[:, None, None]
        children = candidates[..., :1].clamp(min=0)
        lags = torch.arange(size - 1, -1, -1, device=candidates.device)
        rows = windows, (children - lags).clamp(min=0)
        real = lags <= torch.minimum(batch["behind"][windows, children], children)
        dialogues = {"tokens": batch["tokens"][rows].flatten(0, 1), "real": real.flatten(0, 1)}
        speakers = batch["speakers"][rows].flatten(0, 1)
        if self.training or self.predictor.reads_states:
            encoded = encoder.encode(dialogues, speakers=speakers)
            states, present = encoded.messages, encoded.present
        else:
            present = encoder.present(dialogues, speakers)
            states = batch["pair_cues"].new_zeros(*present.shape, encoder.width)

        slots = (candidates - children + size - 1).flatten(0, 1)
        seen = (slots >= 0) & (candidates >= 0).flatten(0, 1)
        seen &= present.gather(1, slots.clamp(min=0))
        slots, cues = torch.where(seen, slots, NO_CANDIDATE), batch["pair_cues"].flatten(0, 1)
        if encoder.config.own_cosine:
            tokens = dialogues["tokens"].masked_fill(~dialogues["real"][..., None], PADDING)
            cues = self._with_cosines(cues, encoder.read_alone(tokens), slots)
        return PredictorInputs(states, slots[:, None], cues[:, None])

    def _with_cosines(self, cues: Tensor, vectors: Tensor, slots: Tensor) -> Tensor:
        """Put in the cosines between each dialogue's last vector and those of its candidates."""
        earlier = (slots >= 0) & (slots != slots[:, :1])
        cosine = (vectors * vectors[:, -1:]).sum(-1).gather(1, slots.clamp(min=0)) * earlier
        own = {"cosine": cosine, "cosine_shortfall": cosine.amax(1, keepdim=True) - cosine}
        columns = [
            2 * own[name] * earlier if name in own else column
            for name, column in zip(self.features.draft_cues, cues.unbind(-1), strict=True)
        ]
        return torch.stack(columns, -1)


class Linker(nn.Module):
    """A model's passes.

    Args:
        token_encoder: The first pass's encoder, for a `token` model.
    """

    def __init__(self, config: ModelConfig, token_encoder: TokenEncoder | None = None) -> None:
        super().__init__()
        features, context = config.features, config.context

        def encoder(shape: PassConfig) -> MessageEncoder:
            return MessageEncoder(shape, config.vector_width, features=features)

        self.draft = LinkPass(
            config.draft, features, token_encoder or encoder(config.draft), context=context
        )
        self.refine: LinkPass | None = None
        if config.refine:
            self.refine = LinkPass(
                config.refine, features, encoder(config.refine), context=context, refines=True
            )

    @property
    def passes(self) -> dict[str, LinkPass]:
        return {"draft": self.draft} | ({"refine": self.refine} if self.refine else {})
