"""What a recipe for `adapt` can say."""

from dataclasses import dataclass

from unbraid.settings import require
from unbraid.trainers.encoder.tuning import Tuning
from unbraid.trainers.supervised.recipe import Stage


@dataclass(frozen=True, kw_only=True)
class AdaptRecipe:
    """A whole run.

    Attributes:
        start_from: A `message` linker: a shipped name, a folder or a hub id.
        backbone: Another sentence encoder to change to, such as a multilingual one.
        single_thread: Whether every channel is one conversation, as a forum thread is.
        mention_weight: How much a hidden mention or quote counts, beside a known reply.
        rest_weight: How much the unlabelled messages count together, beside the labelled ones
            together. Their targets stay near the starting model, so this also limits drift.
        em_weight: How much EM+VI's matching scores move those targets. 0 skips EM+VI.
        vectors: The tuning of the chat layers, for a linker that has them, as `best` does.
        draft, refine: The training of each pass. An epoch covers the chat, up to 25,000 messages.
    """

    start_from: str = "accurate"
    backbone: str | None = None
    seed: int = 0
    single_thread: bool = False
    mention_weight: float = 0.05
    rest_weight: float = 0.3
    em_weight: float = 1.0
    vectors: Tuning = Tuning(epochs=2.0, learning_rate=3e-4, weight_decay=0.0)
    # A few gentle passes. Longer ones learn a few hundred labels by heart, and lose accuracy.
    draft: Stage = Stage(epochs=4.0, learning_rate=3e-4, weight_decay=0.0, thread_loss=0.0)
    refine: Stage = Stage(epochs=3.0, learning_rate=3e-4, weight_decay=0.0, thread_loss=0.0)

    def __post_init__(self) -> None:
        weights = self.mention_weight, self.rest_weight, self.em_weight
        require(min(*weights, self.seed) >= 0, "the weights and the seed must be 0 or more")
