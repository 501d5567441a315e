"""What a recipe for `pretrain` can say. The defaults are ours; `recipes/` has the paper's."""

from dataclasses import dataclass

from unbraid.features.config import FeatureConfig
from unbraid.models.config import PassConfig, TokenConfig
from unbraid.settings import require, require_choice
from unbraid.trainers.encoder.tuning import Tuning
from unbraid.trainers.supervised.recipe import PASSES, Stage, default_shape, shape_defaults
from unbraid.training.config import LoopConfig
from unbraid.training.recipes import Values, layered

#: What a recipe starts from if it asks for the `token` encoder, and not for the paper's early
#: marking. `docs/method.md` gives the reasons.
TOKEN_DEFAULTS = {
    "tokens": {
        "layout": "plain",
        "speaker_embedding": True,
        "number_from_end": True,
        "shared_words": True,
        "own_cosine": True,
        "max_messages": 9,
        "max_tokens": 160,
        "message_tokens": 40,
    },
    "corpus": {"chunk_turns": 4_000, "chunks": 3, "fitted_chunks": 8},
    "m_step": {
        "states": True,
        "products": True,
        "head_width": 64,
        "batch_turns": 8,
        "length_groups": 12,
        "learning_rate": 3e-3,
        "backbone_learning_rate": 1e-4,
        "warmup": 0.05,
        "checkpoint_every": 100,
    },
    "stage_two.beta": 0.0,
    "passes": 2,
    "draft": {"steps": 150, "backbone_learning_rate": 1e-5, "checkpoint_every": 100},
    "vectors": {
        "epochs": 0.5,
        "backbone_learning_rate": 1e-4,
        "window_length": 16,
        "checkpoint_every": 100,
    },
    "relearning.share": 0.8,
}


@dataclass(frozen=True, kw_only=True)
class PriorWeights:
    """The log-weights of a candidate parent before any learning. All zeros is uniform.

    Attributes:
        recency: Times the log of its rank, counted back over the latest message of each speaker.
        distance: Times the log of how many messages back it is.
        age: Times the log of 1 + its age in minutes, so that after a silence a start is likelier.
        stale: If its speaker has spoken again since.
        own: If it is by the same speaker.
        named: If the message names its speaker.
        names_back: If it names the message's speaker.
        start: Of starting a thread. If unset, every message has a parent.
        newcomer_start: Added to that for a speaker who has no message among the candidates.
    """

    recency: float = 0.0
    distance: float = 0.0
    age: float = 0.0
    stale: float = 0.0
    own: float = 0.0
    named: float = 0.0
    names_back: float = 0.0
    start: float | None = None
    newcomer_start: float = 0.0


@dataclass(frozen=True, kw_only=True)
class ChunkConfig:
    """How chat is cut up.

    Attributes:
        chunk_turns: Messages in a chunk. Each gives three pairs: itself and two negatives.
        chunks: How many to train on. If unset, one pass over the corpus and at least 4.
        dialogue_length: Longer channels are cut into dialogues of this many messages.
        single_up_to: A channel of at most this many messages is taken to be one conversation.
        topics: Whether each of a channel's topics, as in Zulip, is a channel of its own.
        trees: Whether known replies decide the dialogues, so that each parent is a candidate.
            Training still sees no link.
        fitted_chunks: On how many chunks the linker's passes are fitted at the end: the last one
            that was trained on, and those after it.
        held_out: The most messages to set aside for the report's label-free figures.
    """

    chunk_turns: int = 40_000
    chunks: int | None = None
    dialogue_length: int = 2_000
    single_up_to: int = 100
    fitted_chunks: int = 1
    held_out: int = 1_000
    topics: bool = True
    trees: bool = False

    def __post_init__(self) -> None:
        require(self.chunk_turns >= 20, "chunk_turns must be at least 20")
        require(self.chunks is None or self.chunks > 0, "chunks must be positive")
        require(self.dialogue_length > 2, "dialogue_length must be at least 3")
        require(self.fitted_chunks > 0, "fitted_chunks must be positive")
        require(self.held_out >= 10, "held_out must be at least 10")


@dataclass(frozen=True, kw_only=True)
class MStepConfig(LoopConfig):
    """The M-step.

    Attributes:
        batch_turns: True responses in a batch, on each process.
        length_groups: Where each turn is a sequence, a batch is drawn from one of this many groups
            of turns with contexts of like length, which saves padding.
        opening_epochs: The length of an extra, first M-step on the cold start. 0 omits it.
        marking: `early` marks the parent in the encoder's input. `late` picks it out in the
            reply-chain head, so that one encoder pass serves all candidates.
        parents: Train on each turn's `best` parent, or on one `sampled` from its posterior.
        negative_speakers: Whether a simple negative gets another speaker as well as other text.
        relations: Whether the reply-chain head sees how the response relates to each message:
            same speaker, shared words and similar vectors.
        sibling_text: Whether it also compares the response's text with the parent's other
            replies. Then a true parent's own parent fits too, and EM takes longer to choose.
        states: Whether that head sees the messages' encoder states.
        products: Whether it also sees the product of the response's state and the parent's. Without
            that, it has to learn from nothing that the two should be alike.
        head_width: Its hidden width. If unset, the encoder's width.
        reinitialise: Whether each E-step resets the addressee embedding and the matching heads.
    """

    epochs: float = 1.0
    learning_rate: float = 5e-3
    weight_decay: float = 0.0
    warmup: float = 0.01
    batch_turns: int | None = None
    length_groups: int = 1
    opening_epochs: float = 0.0
    marking: str = "late"
    parents: str = "sampled"
    negative_speakers: bool = True
    relations: bool = True
    sibling_text: bool = True
    states: bool = False
    products: bool = False
    head_width: int | None = None
    reinitialise: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("marking", self.marking, "early", "late")
        require_choice("parents", self.parents, "best", "sampled")
        require(self.batch_turns is None or self.batch_turns > 0, "batch_turns must be positive")
        require(self.relations or self.states, "one of relations and states must be on")
        require(self.states or not self.products, "products needs states")
        require(self.length_groups > 0, "length_groups must be positive")


@dataclass(frozen=True, kw_only=True)
class EStepConfig:
    """The E-step.

    Attributes:
        enabled: If off, matching is trained with no parent marked: the paper's "without EM".
        rounds: E-steps and M-steps for each chunk.
        cold_start: The first parents: the `previous` message, or those of the `prior`.
        window: How many messages back a parent can be, within `features.window`.
        first_turn: Earlier turns, counted from 1, keep the previous message as their parent.
        keep: The most confident share of a chunk's turns that the M-step trains on.
        confidence: `average` or `min-max`. A validation set that may choose picks the better.
        reply_evidence: In a single conversation, how much a parent gains by making the speakers
            of later replies fit. 0 is the paper's.
        prior: If off, all candidates weigh the same, and every message has a parent.
        single: The prior in a channel that is one conversation.
        braided: The prior in a longer one. Left as it is, `from_chat` replaces it by a learned one.
    """

    enabled: bool = True
    rounds: int = 1
    cold_start: str = "prior"
    window: int = 128
    first_turn: int = 2
    keep: float = 1.0
    confidence: str = "average"
    reply_evidence: float = 3.0
    prior: bool = True
    single: PriorWeights = PriorWeights(
        recency=-1.0, stale=-3.0, own=-5.0, named=4.0, names_back=1.0
    )
    braided: PriorWeights = PriorWeights(
        recency=-1.5, stale=-2.0, own=1.5, named=6.0, names_back=2.5, start=-2.5, newcomer_start=4.0
    )

    def __post_init__(self) -> None:
        require_choice("cold_start", self.cold_start, "previous", "prior")
        require_choice("confidence", self.confidence, "average", "min-max")
        require(min(self.rounds, self.window) > 0, "rounds and window must be positive")
        require(0 < self.keep <= 1, "keep must be above 0 and at most 1")


@dataclass(frozen=True, kw_only=True)
class StageTwoConfig:
    """Stage 2, and the weights in L = L_CRM + alpha · L_KL + beta · L_MLM.

    Attributes:
        enabled: If off, the run stays in stage 1.
        switch: Start it at a fixed `chunk`, or on a `plateau` of `patience` chunks: of validation
            accuracy if there is one that may choose, else of the share of parents that change.
        chunk: The first stage-2 chunk, counted from 1, when that is fixed.
        graph_loss: `kl` to the E-step's posteriors, or `cross-entropy` to their best parents.
        beta, stage_one_beta: MLM's weight in each stage. It needs the token encoder.
    """

    enabled: bool = True
    switch: str = "chunk"
    chunk: int = 3
    patience: int = 3
    graph_loss: str = "kl"
    alpha: float = 1.0
    beta: float = 0.5
    stage_one_beta: float = 0.0

    def __post_init__(self) -> None:
        require_choice("switch", self.switch, "chunk", "plateau")
        require_choice("graph_loss", self.graph_loss, "kl", "cross-entropy")
        require(min(self.chunk, self.patience) > 0, "chunk and patience must be positive")
        require(min(self.alpha, self.beta, self.stage_one_beta) >= 0, "weights must be 0 or more")


@dataclass(frozen=True, kw_only=True)
class RelearningConfig(LoopConfig):
    """A last EM for a `token` first pass, in which its predictor takes over from the fixed prior.

    Attributes:
        share: How much of the prior's log-weight is the predictor's own. 0 omits this EM. Near 1,
            or with many epochs, the predictor confirms its own mistakes.
    """

    share: float = 0.0
    epochs: float = 4.0
    learning_rate: float = 1.5e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.share < 1, "share must be at least 0 and below 1")


@dataclass(frozen=True, kw_only=True)
class PretrainRecipe:
    """A whole run.

    Attributes:
        backbone: Sentence vectors for the `message` encoder, or the `token` encoder to start from.
        validation: `KIND:PATH` of labelled data, whose dev split is scored after each chunk.
        validation_chooses: Whether it also picks the confidence measure, the best epoch, the best
            round and the switch. If not, it only shows in the report.
        passes: How many of the linker's passes are fitted to the last posteriors at the end: 0,
            1 or 2. If unset, 0 for the `token` encoder, and else 2, or 1 with a learned prior.
        draft, refine: Those passes' shapes, and that last training.
        relearning: With the training of `vectors`, what takes the place of the first pass's.
        features: The linker's cues, window and candidates.
        from_chat: Whether the chat decides what is left unset: the prior of long channels, and
            the vectors, cues, chunk size and passes. If not, they are those that suit Ubuntu IRC.
        tune_vectors: Whether to first train chat layers on the shipped transformer, by EM.
        vectors: That training, or that of a `token` encoder's vectors before `relearning`.
    """

    seed: int = 0
    encoder: str = "message"
    backbone: str | None = None
    tokens: TokenConfig = TokenConfig()
    validation: str | None = None
    validation_chooses: bool = True
    corpus: ChunkConfig = ChunkConfig()
    m_step: MStepConfig = MStepConfig()
    e_step: EStepConfig = EStepConfig()
    stage_two: StageTwoConfig = StageTwoConfig()
    passes: int | None = None
    draft: Stage = Stage(epochs=2.0)
    refine: Stage = Stage(epochs=2.0, learning_rate=2e-3)
    relearning: RelearningConfig = RelearningConfig()
    features: FeatureConfig = FeatureConfig()
    from_chat: bool = True
    tune_vectors: bool = False
    vectors: Tuning = Tuning(epochs=3.0)

    def __post_init__(self) -> None:
        require_choice("encoder", self.encoder, "message", "token")
        require(self.seed >= 0, "seed must be 0 or more")
        require(self.passes in (None, 0, 1, 2), "passes must be 0, 1 or 2")
        if self.relearns:
            require(self.encoder == "token", "relearning needs the token encoder")
            has_cosine = self.tokens.own_cosine and "cosine" in self.features.pair_cues
            require(has_cosine, "relearning needs tokens.own_cosine and the pair cue cosine")
        if self.tune_vectors:
            require(self.encoder == "message", "tune_vectors needs the message encoder")
            require(not self.backbone, "tune_vectors makes its own vectors, so give no backbone")
        if self.m_step.marking == "early":
            require(not self.e_step.reply_evidence, "e_step.reply_evidence needs late marking")
            layers = (self.draft.model or PassConfig()).layers
            require(self.encoder == "token" or layers > 0, "early marking needs draft.model.layers")
        else:
            require(self.e_step.enabled, "e_step.enabled = false needs early marking")
        require(self.e_step.enabled or not self.stage_two.enabled, "stage 2 needs the E-step")

    @staticmethod
    def defaults(given: Values) -> Values:
        matching = given.get("m_step")
        early = isinstance(matching, dict) and matching.get("marking") == "early"
        by_token = given.get("encoder") == "token" and not early
        return layered(TOKEN_DEFAULTS if by_token else {}, PretrainRecipe.first_defaults(given))

    @staticmethod
    def first_defaults(given: Values) -> Values:
        """The defaults of a run that the first release began, which had none for tokens."""
        return shape_defaults(given, **{name: default_shape(name) for name in PASSES})

    @property
    def fitted_passes(self) -> int:
        return (0 if self.encoder == "token" else 2) if self.passes is None else self.passes

    @property
    def relearns(self) -> bool:
        return self.relearning.share > 0

    @property
    def learns_prior(self) -> bool:
        return self.from_chat and self.e_step.prior and self.e_step.braided == EStepConfig.braided

    @property
    def reads_fit(self) -> bool:
        """Whether the vectors are tuned ones, which say how well one text answers another."""
        return "fit" in self.features.pair_cues

    @property
    def shares_dialogues(self) -> bool:
        """Whether one encoder pass can serve all the turns of a dialogue."""
        return self.encoder == "message" and self.m_step.marking == "late"

    @property
    def batch_turns(self) -> int:
        return self.m_step.batch_turns or (256 if self.shares_dialogues else 16)
