"""The linker: one pass drafts a reply graph, and another may refine it with GIFT."""

from torch import Tensor, nn

from unbraid.nn.encoder import Batch
from unbraid.nn.graph_predictor import GraphPredictor
from unbraid.nn.message_encoder import MessageEncoder
from unbraid.threader.config import ModelConfig, PassConfig
from unbraid.threader.graph_cues import N_GRAPH_CUES
from unbraid.threader.pair_cues import N_PAIR_CUES


class LinkPass(nn.Module):
    """An encoder and a graph predictor. Takes what `threader.inputs.pass_inputs` makes."""

    def __init__(self, config: PassConfig, vector_width: int, *, refines: bool) -> None:
        super().__init__()
        self._refines, self._config = refines, config
        self.encoder = MessageEncoder(config, vector_width)
        self.predictor = GraphPredictor(
            config.width,
            hidden_width=config.pair_width,
            n_cues=N_PAIR_CUES + (N_GRAPH_CUES if refines and config.graph_cues else 0),
            n_blocks=config.pair_blocks,
        )

    def forward(self, batch: Batch) -> Tensor:
        """Return logits shaped (batch, children, candidates)."""
        parents = batch["parents"] if self._refines and self._config.gift else None
        states = self.encoder(batch, speakers=batch["speakers"], parents=parents)
        cues = batch["pair_cues"]
        if self._refines and not self._config.graph_cues:
            cues = cues[..., :N_PAIR_CUES]
        logits = self.predictor(states, batch["candidates"], cues)
        # The second pass starts from the draft's log-probability, which is its first graph cue.
        return logits + 2 * batch["pair_cues"][..., N_PAIR_CUES] if self._refines else logits


class Linker(nn.ModuleDict):
    """The passes of a model by name: `draft`, and `refine` if it has one."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(
            {
                name: LinkPass(settings, config.vector_width, refines=name == "refine")
                for name, settings in config.passes.items()
            }
        )
