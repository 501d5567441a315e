"""What a recipe for `finetune links` can say."""

from dataclasses import dataclass

from unbraid.datasets.variations import Variation
from unbraid.features.config import FeatureConfig
from unbraid.models.config import Decoding, PassConfig, TokenConfig
from unbraid.models.folder import read_config
from unbraid.settings import require, require_choice
from unbraid.training.config import LoopConfig
from unbraid.training.recipes import Values
from unbraid.training.start import find_start

PASSES = ("draft", "refine")


@dataclass(frozen=True, kw_only=True)
class DataSource(Variation):
    """One data set, and how to vary it.

    Attributes:
        source: `KIND:PATH`. Environment variables in it are expanded.
        weight: Scales how often its examples are drawn.
        start_odds: In chat like this, the model gives a thread start so many times the odds that
            the labels do. Above 1 it joins less, which suits communities that it has never seen.
        single_thread: Whether its messages never start a thread, as in a forum thread.
        validate: Whether its dev split, unvaried, is scored and used to calibrate.
    """

    source: str
    weight: float = 1.0
    start_odds: float = 1.0
    single_thread: bool = False
    validate: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require(min(self.weight, self.start_odds) > 0, "weight and start_odds must be positive")


@dataclass(frozen=True, kw_only=True)
class Stage(LoopConfig):
    """The training of one pass. `LinkObjective` explains the last four."""

    model: PassConfig | None = None
    windows: int | None = None
    window_length: int | None = None
    thread_loss: float = 0.5
    live_share: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("windows", "window_length"):
            require(
                getattr(self, name) is None or getattr(self, name) > 0, f"{name} must be positive"
            )
        require(self.thread_loss >= 0, "thread_loss must be 0 or more")
        require(0 <= self.live_share <= 1, "live_share must be between 0 and 1")


@dataclass(frozen=True, kw_only=True)
class LinksRecipe:
    """A whole run. With `start_from`, shapes, features, backbone and decoding are that model's.

    Of its shapes, only `dropout` can be changed.

    Attributes:
        start_from: A shipped name, model folder or hub id to go on training.
        grow_from: In its place, a `message` model of the same shapes, whose weights a new one
            with more cues and wider vectors starts from.
        encoder: `message` or `token`.
        backbone: For `message`, sentence vectors: `hashed`, or the hub id or folder of an ONNX
            encoder. For `token`, a Hugging Face encoder.
        passes: 1 for the draft alone, 2 to refine it with GIFT.
        decoding: With dev data, its temperature is replaced by the one that fits that best.
        features: The cues, window and candidates.
        leave_out: Patterns such as `*_ja_*`. Channels whose names match are neither learned from
            nor calibrated on.
    """

    data: tuple[DataSource, ...] = ()
    seed: int = 0
    start_from: str | None = None
    grow_from: str | None = None
    encoder: str | None = None
    backbone: str | None = None
    tokens: TokenConfig = TokenConfig()
    passes: int | None = None
    draft: Stage = Stage()
    refine: Stage = Stage(epochs=3.0, learning_rate=2e-3)
    decoding: Decoding | None = None
    features: FeatureConfig | None = None
    leave_out: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_choice("encoder", self.encoder or "message", "message", "token")
        require(self.passes in (None, 1, 2), "passes must be 1 or 2")
        require(not (self.start_from and self.grow_from), "give start_from or grow_from, not both")
        require(self.seed >= 0, "seed must be 0 or more")

    @staticmethod
    def defaults(given: Values) -> Values:
        name = given.get("start_from")
        base = find_start(name, read_config).config if name and isinstance(name, str) else None
        shapes = {key: getattr(base, key, None) or default_shape(key) for key in PASSES}
        features = {"features": base.features} if base and "features" in given else {}
        return {**shape_defaults(given, **shapes), **features}


def default_shape(name: str) -> PassConfig:
    """The shape of the `draft` or `refine` pass, where a recipe gives none."""
    return PassConfig(pair_width=64) if name == "draft" else PassConfig(layers=1, pair_width=128)


def shape_defaults(given: Values, **shapes: PassConfig) -> Values:
    """Complete the `model` table of each named stage that has one, from that stage's shape."""
    return {
        f"{stage}.model": shape
        for stage, shape in shapes.items()
        if isinstance(table := given.get(stage), dict) and "model" in table
    }
