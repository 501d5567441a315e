"""A task model's `config.json`, and what a recipe for one can say."""

from dataclasses import dataclass, field

from unbraid.features.config import FeatureConfig
from unbraid.models.config import FORMAT_VERSION, ModelConfig, PassConfig, TokenConfig
from unbraid.models.embedders import HASHED, MINILM
from unbraid.nn.gift import ABLATIONS
from unbraid.settings import require, require_choice
from unbraid.trainers.supervised.recipe import Stage
from unbraid.training.config import LoopConfig

#: The most messages in an example: each needs a place among a message's candidate parents.
LONGEST = 32


@dataclass(frozen=True, kw_only=True)
class Design:
    """What a model reads and how. A recipe sets these, and the model keeps them.

    Attributes:
        encoder: `message` or `token`.
        backbone: Sentence vectors for the first, or the Hugging Face encoder for the second.
        shape, tokens: The `message` encoder's settings, and the `token` encoder's.
            The first also shapes the heads: `graph_cues` lets their cues draw on the graph.
        length: The most messages in an example.
        graph: What GIFT attends over: `none`, `mentions`, `predicted` or `gold`.
        last_edge: The last message's own link: `hidden`, `predicted`, or `gold`, an oracle.
        ablation: Which of GIFT's weights are tied.
        form: `vanilla` uses the encoder alone, and `adaptation` its addressee embedding too.
        cues: Whether heads get cues, such as distance and shared words. The papers' have none.
        whole_dialogue: Parsing: read a dialogue once, and not once up to each child.
        threaded_by: Parsing: a linker that gives `predict` its threads and parents, which leaves
            the model the relations. If unset, a channel is one dialogue, and the model finds both.
        rivals: Selection: draw negatives from the whole `split`, or from the reply's `channel`.
        marked_parent: Newcomer, Adaptation: mark the `predicted` parent or the `previous` message.
        context: Generation: if off, the model sees no messages. A baseline.
        copy_words: Generation: let the decoder favour the context's own words.
        segment_head: SA-BERT and MPC-BERT: NSP and shared node detection compare the two
            segments' `tokens`, or read the `pooled` [CLS], as published.
        edge_similarity: MPC-BERT: pointer consistency compares edges by their `cosine`, or by the
            published `bilinear` form, whose sigmoid saturates at high learning rates.
        features: The cues of each message, and all features of a graph model that it trains.
    """

    task: str
    encoder: str = "message"
    backbone: str | None = None
    shape: PassConfig = PassConfig(layers=2, pair_width=48, pair_blocks=1, dropout=0.1)
    tokens: TokenConfig = TokenConfig()
    length: int = 10
    graph: str = "none"
    last_edge: str = "hidden"
    ablation: str = "none"
    form: str = "vanilla"
    cues: bool = True
    whole_dialogue: bool = True
    threaded_by: str | None = None
    rivals: str = "split"
    marked_parent: str = "predicted"
    context: bool = True
    copy_words: bool = True
    segment_head: str = "tokens"
    edge_similarity: str = "cosine"
    features: FeatureConfig = field(default=FeatureConfig(), repr=False)

    def __post_init__(self) -> None:
        require_choice("encoder", self.encoder, "message", "token")
        require_choice("graph", self.graph, "none", "mentions", "predicted", "gold")
        require_choice("last_edge", self.last_edge, "hidden", "predicted", "gold")
        require_choice("ablation", self.ablation, *ABLATIONS)
        require_choice("form", self.form, "vanilla", "adaptation")
        require_choice("rivals", self.rivals, "split", "channel")
        require_choice("marked_parent", self.marked_parent, "predicted", "previous")
        require_choice("segment_head", self.segment_head, "tokens", "pooled")
        require_choice("edge_similarity", self.edge_similarity, "cosine", "bilinear")
        most = min(self.tokens.max_messages, LONGEST) if self.token_config else LONGEST
        require(2 <= self.length <= most, f"length must be from 2 to {most}")
        if self.graph == "none":
            require(self.last_edge == "hidden", "last_edge needs a graph")
            require(self.ablation == "none", "ablation needs a graph")
        elif self.encoder == "message":
            require(self.shape.layers > 0, "a graph needs shape.layers")

    @property
    def token_config(self) -> TokenConfig | None:
        """`tokens`, if that is the encoder in use."""
        return self.tokens if self.encoder == "token" else None

    @property
    def vectors(self) -> str:
        """The sentence vectors in use. A `token` model has them only for its cues."""
        return HASHED if self.token_config else self.backbone or MINILM

    @property
    def needs_predictor(self) -> bool:
        """Whether it holds a linker, for its graph, its last edge or the parent that it marks."""
        marks = self.task == "newcomer" and self.form == "adaptation"
        predicts_mark = marks and self.marked_parent == "predicted"
        return predicts_mark or "predicted" in (self.graph, self.last_edge)


@dataclass(frozen=True, kw_only=True)
class TaskConfig(Design):
    """Everything about a task model except its weights.

    Attributes:
        predictor, n_predictors: The linker that predicts its graphs, and how many it averages.
        threshold: The probability above which it says yes (newcomer) or "no answer" (QA).
    """

    format_version: int = FORMAT_VERSION
    vector_width: int
    predictor: ModelConfig | None = None
    n_predictors: int = 0
    threshold: float = 0.5
    checksums: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Training(LoopConfig):
    """The loop's settings for a task.

    Attributes:
        batch: Examples in a step, on each process.
        keep: The `best` checkpoint on the dev split, or the `last`.
        dev_limit: The most dev examples to score at each checkpoint. A short run scores fewer.
        negatives: Selection: random replies for each true one.
        cue_steps: Steps before all others in which the heads learn from their cues alone. The
            encoder is not run, so these cost little, and they take the default batch and rate.
    """

    batch: int = 64
    keep: str = "best"
    dev_limit: int = 5_000
    negatives: int = 1
    cue_steps: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("keep", self.keep, "best", "last")
        require(min(self.batch, self.dev_limit) > 0, "batch and dev_limit must be positive")
        require(0 < self.negatives <= 9, "negatives must be from 1 to 9")
        require(self.cue_steps >= 0, "cue_steps must be 0 or more")

    @property
    def on_cues(self) -> "Training":
        """The settings of the `cue_steps`, if there are any."""
        return Training(steps=self.cue_steps, keep="last")


@dataclass(frozen=True, kw_only=True)
class TaskRecipe(Design):
    """A whole run.

    Attributes:
        data: Each `KIND:PATH`. Environment variables in them are expanded.
        start_from: A model whose encoder to start from: a shipped name, a folder or a hub id.
        graph_model: A linker that predicts the graphs. It must not have been trained
            on the data's labels. If unset, two are trained, each on half of those labels, or
            `fast` is used where there are none.
        graph_training: The training of those two.
    """

    data: tuple[str, ...] = ()
    seed: int = 0
    start_from: str | None = None
    training: Training = Training()
    graph_model: str | None = None
    graph_training: Stage = Stage(epochs=4.0, learning_rate=4e-3)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.seed >= 0, "seed must be 0 or more")
        require(self.cues or not self.training.cue_steps, "training.cue_steps needs cues")
