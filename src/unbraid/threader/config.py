"""A model's `config.json`."""

from dataclasses import dataclass, field

from unbraid.settings import require
from unbraid.threader.pair_cues import HISTORY

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class PassConfig:
    """The shape of one pass: a `message` encoder and a graph predictor.

    Attributes:
        width: The width of a message's state.
        vector_rank: How many dimensions of the sentence vector are kept.
        layers: Transformer layers. With none, each message is encoded alone.
        heads: Attention heads.
        span: How many messages away attention reaches.
        pair_width: The width of a pair's state.
        pair_blocks: How often candidates get to see their rivals.
        dropout: Dropout on the sentence vector and in the layers.
        gift: In the second pass, whether attention follows the draft graph.
        graph_cues: In the second pass, whether the predictor gets cues from that graph.
    """

    width: int = 48
    vector_rank: int = 32
    layers: int = 0
    heads: int = 4
    span: int = 32
    pair_width: int = 96
    pair_blocks: int = 2
    dropout: float = 0.2
    gift: bool = True
    graph_cues: bool = True

    def __post_init__(self) -> None:
        for name in ("width", "vector_rank", "heads", "span", "pair_width"):
            require(getattr(self, name) > 0, f"{name} must be positive")
        require(min(self.layers, self.pair_blocks) >= 0, "layers and pair_blocks must be 0 or more")
        require(self.width % self.heads == 0, "width must be a multiple of heads")
        require(0 <= self.dropout < 1, "dropout must be at least 0 and below 1")


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """How scores become links. Fitted on dev data, or set in the recipe.

    Attributes:
        temperature: Divides the logits, which calibrates `confidence`.
        start_bias: Added to the log-probability of starting a thread, when choosing.
        thread_weight: How much the probability of a candidate's whole thread counts in the choice.
    """

    temperature: float = 1.0
    start_bias: float = 0.0
    thread_weight: float = 1.0

    def __post_init__(self) -> None:
        require(self.temperature > 0, "temperature must be positive")


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """Everything about a linking model except its weights.

    Attributes:
        backbone: Where sentence vectors come from: `hashed`, a hub id or a folder.
        checksums: The SHA-256 of each weight file, by name.
    """

    format_version: int = FORMAT_VERSION
    task: str = "links"
    encoder: str = "message"
    backbone: str
    vector_width: int
    draft: PassConfig
    refine: PassConfig | None = None
    decoding: Decoding = Decoding()
    checksums: dict[str, str] = field(default_factory=dict)

    @property
    def passes(self) -> dict[str, PassConfig]:
        return {"draft": self.draft} | ({"refine": self.refine} if self.refine else {})

    @property
    def context(self) -> int:
        """How many earlier messages can bear on a link."""
        return HISTORY + max(part.layers * part.span for part in self.passes.values())
