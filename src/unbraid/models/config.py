"""A model's `config.json`."""

from dataclasses import dataclass, field

from unbraid.features.config import FeatureConfig
from unbraid.models.embedders import HASHED
from unbraid.settings import require, require_choice

FORMAT_VERSION = 2


@dataclass(frozen=True, kw_only=True)
class PassConfig:
    """The shape of one pass: an encoder and a graph predictor.

    The first five attributes and `dropout` are the `message` encoder's.

    Attributes:
        width: The width of a message's state.
        vector_rank: How many dimensions of the sentence vector are kept.
        layers: Transformer layers. With none, each message is encoded alone.
        heads: Attention heads.
        span: How many messages away attention reaches.
        pair_width: The width of a pair's state.
        pair_blocks: How often candidates get to see their rivals.
        dropout: Dropout on the sentence vector and in the layers.
        pair_cues: Whether the predictor gets cues beside the two vectors.
        thread_start: Whether it can choose to start a thread.
        gift: In the second pass, whether attention follows the draft graph.
        graph_cues: In the second pass, whether the predictor gets cues from that graph.
        centring: The `message` encoder takes the mean of this many earlier sentence vectors off
            each one, so that it sees what sets a message apart, and not the channel's language.
        blind_share: The share of training windows in which it gets no sentence vectors at all.
    """

    width: int = 48
    vector_rank: int = 32
    layers: int = 0
    heads: int = 4
    span: int = 32
    pair_width: int = 96
    pair_blocks: int = 2
    dropout: float = 0.2
    pair_cues: bool = True
    thread_start: bool = True
    gift: bool = True
    graph_cues: bool = True
    centring: int = 0
    blind_share: float = 0.0

    def __post_init__(self) -> None:
        for name in ("width", "vector_rank", "heads", "span", "pair_width"):
            require(getattr(self, name) > 0, f"{name} must be positive")
        require(min(self.layers, self.pair_blocks) >= 0, "layers and pair_blocks must be 0 or more")
        require(self.centring >= 0, "centring must be 0 or more")
        require(0 <= self.blind_share <= 1, "blind_share must be between 0 and 1")
        require(self.width % self.heads == 0, "width must be a multiple of heads")
        require(0 <= self.dropout < 1, "dropout must be at least 0 and below 1")


@dataclass(frozen=True, kw_only=True)
class TokenConfig:
    """How a `token` encoder reads a dialogue.

    Attributes:
        max_messages, max_tokens: The most of a dialogue that it reads.
        message_tokens: The most of one message.
        layout: How messages are joined; `unbraid.nn.layouts` shows each.
        speaker_embedding: Whether each token gets its speaker's embedding, as in SA-BERT.
        number_from_end: Number speakers from the last message back, and not by first appearance.
        shared_words: Whether tokens that both the response and its context have get an embedding.
        own_cosine: Whether a linker also reads each message alone, for its cues `cosine` and
            `cosine_shortfall`. Otherwise those compare hashed words.
        dropout: Replaces every dropout rate of the backbone. It halves the speed of a CPU.
    """

    max_messages: int = 20
    max_tokens: int = 256
    message_tokens: int = 64
    layout: str = "tags"
    speaker_embedding: bool = False
    number_from_end: bool = False
    shared_words: bool = False
    own_cosine: bool = False
    dropout: float = 0.0

    def __post_init__(self) -> None:
        require(1 < self.max_messages <= 128, "max_messages must be from 2 to 128")
        require(0 < self.message_tokens < self.max_tokens - 8, "max_tokens must hold a message")
        require_choice("layout", self.layout, "tags", "plain", "cls", "pair")
        if self.layout in ("cls", "pair"):
            require(self.max_tokens > 2 * self.max_messages, "max_tokens must hold every message")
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
        backbone: For a `message` model, where sentence vectors come from: `hashed`, a hub id or
            a folder. For a `token` model, the encoder that it started from.
        features: The cues, window and candidates that it was trained with.
        checksums: The SHA-256 of each weight file, by name.
    """

    format_version: int = FORMAT_VERSION
    task: str = "links"
    encoder: str = "message"
    backbone: str
    vector_width: int
    draft: PassConfig
    refine: PassConfig | None = None
    tokens: TokenConfig | None = None
    decoding: Decoding = Decoding()
    features: FeatureConfig = FeatureConfig()
    checksums: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(self.encoder == ("token" if self.tokens else "message"), "encoder is wrong")

    @property
    def passes(self) -> dict[str, PassConfig]:
        return {"draft": self.draft} | ({"refine": self.refine} if self.refine else {})

    @property
    def vectors(self) -> str:
        """The sentence vectors in use. A `token` model has them only for its pair cues."""
        return HASHED if self.tokens else self.backbone

    @property
    def lookahead(self) -> int:
        """How many later messages can bear on a link."""
        return self.features.refine_ahead if self.refine else 0

    @property
    def context(self) -> int:
        """How many earlier messages can bear on a link."""
        reach = max(self.features.window, self.features.refine_behind if self.refine else 0)
        return reach + max(part.centring + part.layers * part.span for part in self.passes.values())
