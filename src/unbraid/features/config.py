"""Which features a model sees."""

from collections.abc import Mapping
from dataclasses import dataclass

from unbraid.features.candidates import RANKINGS
from unbraid.features.graph_cues import DRAFT_SCORE, GRAPH_CUES, RELATIONS, VIEWS
from unbraid.features.message_cues import HISTORY_CUES, TEXT_CUES
from unbraid.features.pair_cues import PAIR_CUES, START_CUES
from unbraid.features.table import Array
from unbraid.settings import require, require_choice

_DEFINED: dict[str, Mapping[str, object]] = {
    "history_cues": HISTORY_CUES,
    "text_cues": TEXT_CUES,
    "pair_cues": PAIR_CUES,
    "start_cues": START_CUES,
    "graph_cues": GRAPH_CUES,
    "relations": RELATIONS,
    "views": VIEWS,
}


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


@dataclass(frozen=True, kw_only=True)
class FeatureConfig:
    """The `features` of a recipe and of a model's config. Each list names cues, in order.

    A format 1 model has no such key and gets the defaults, so those must never change.

    Attributes:
        window: How many messages back the first pass looks, and so an inferred parent can be. It
            never looks ahead.
        refine_behind, refine_ahead: How many earlier and later messages the second pass reads the
            draft graph of.
        ranking: How candidates are chosen from the window.
        n_candidates: How many the first pass weighs, the thread start included.
        n_shortlisted: How many of those the second pass weighs again.
        blank_placeholders: Read a text such as `[photo]` as empty, like an attachment's.
        vector_start: How many leading dimensions of a sentence vector the model passes over.
        subject_width: How many of the next are compared between two messages. If unset, all are.
    """

    window: int = 128
    refine_behind: int = 64
    refine_ahead: int = 16
    ranking: str = "people_and_words"
    n_candidates: int = 32
    n_shortlisted: int = 8
    blank_placeholders: bool = False
    vector_start: int = 0
    subject_width: int | None = None
    history_cues: tuple[str, ...] = _names("""
        timed gap gap_over_pace channel_pace channel_naming channel_bursting channel_age
        speaker_is_new speaker_messages speaker_away_messages speaker_away_time speaker_naming
        speaker_obeying speaker_moved follows_self action bot_name""")
    text_cues: tuple[str, ...] = _names("""
        addresses addresses_outright people_named addresses_stranger words one_word asks
        ends_asking trails_off capitalised command link code correction en_greeting en_yes_or_no
        en_reaction en_connective en_open_question en_closed_question en_pronoun en_thanks
        en_welcome en_anyone en_you en_i""")
    pair_cues: tuple[str, ...] = _names("""
        lag lag_1 lag_2 age fresh mine my_last after_my_last mine_since their_last
        their_last_but_one theirs_since speakers_since i_address_them i_name_them addresses_me
        names_me last_to_name_me by_last_to_name_me same_target same_target_as_my_last
        my_last_addressed_them target_named_me_since i_addressed_target_since i_addressed_them
        they_named_me i_addressed_its_target its_target_named_me their_activity their_popularity
        they_addressed_my_target they_follow_me i_follow_them overlap overlap_share
        overlap_shortfall overlap_with_them overlap_with_my_last cosine cosine_shortfall
        cosine_with_them cosine_with_my_last""")
    start_cues: tuple[str, ...] = _names("start best_cosine")
    graph_cues: tuple[str, ...] = _names("""
        draft_log_probability draft_probability draft_same_thread starts_its_thread thread_after
        thread_before thread_cosine lookahead""")
    relations: tuple[str, ...] = _names("""
        answers_it answered_by_it same_thread same_speaker for_its_speaker by_its_target alike""")
    views: tuple[str, ...] = _names("""
        my_last my_past past past_for_me past_alike my_future future future_for_me""")

    def __post_init__(self) -> None:
        for kind, defined in _DEFINED.items():
            for name in getattr(self, kind):
                require(name in defined, f"{kind} has {name!r}, which this unbraid does not define")
        for name in ("refine_behind", "refine_ahead"):
            require(getattr(self, name) > 0, f"{name} must be positive")
        require_choice("ranking", self.ranking, *RANKINGS)
        require(
            2 <= self.n_shortlisted <= self.n_candidates <= self.window + 1,
            "n_candidates must be from n_shortlisted, which is 2 or more, to window + 1",
        )
        require(DRAFT_SCORE in self.graph_cues, f"graph_cues must have {DRAFT_SCORE}")
        require(bool(self.relations and self.views), "relations and views must not be empty")

    def subjects(self, vectors: Array) -> Array:
        """Return the part of each sentence vector that is compared."""
        return vectors[:, self.vector_start :][:, : self.subject_width]

    @property
    def message_cues(self) -> tuple[str, ...]:
        """The columns of `MessageRows.cues`."""
        return self.history_cues + self.text_cues

    @property
    def draft_cues(self) -> tuple[str, ...]:
        """The columns of `Pairs.cues` in the first pass."""
        return self.pair_cues + self.start_cues

    @property
    def refine_cues(self) -> tuple[str, ...]:
        """The columns that the second pass has after those."""
        return self.graph_cues + tuple(f"{r}*{v}" for r in self.relations for v in self.views)
