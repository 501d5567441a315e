"""`adapt`: from a linker and a community's chat to a linker for that community."""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from unbraid.chat import Message
from unbraid.chat.identity import identify
from unbraid.datasets import LabelledChannel
from unbraid.datasets.chat import label_channels
from unbraid.datasets.labelled import fingerprint
from unbraid.errors import TrainingError
from unbraid.features.table import Array
from unbraid.files import replacing
from unbraid.models.config import ModelConfig
from unbraid.models.folder import CONFIG, OWN_ENCODER, read_config
from unbraid.models.transformer import is_tuned
from unbraid.nn import Linker
from unbraid.threader.given import without_rooms
from unbraid.trainers.adapting.backbone import onnx_encoder, with_encoder
from unbraid.trainers.adapting.bias import Bias, estimate_bias
from unbraid.trainers.adapting.community import Community
from unbraid.trainers.adapting.evidence import Evidence
from unbraid.trainers.adapting.measure import FEWEST_TO_MEASURE, Comparison, compare
from unbraid.trainers.adapting.objective import AdaptLabels, AdaptObjective
from unbraid.trainers.adapting.recipe import AdaptRecipe
from unbraid.trainers.adapting.targets import carried, log_chances, logarithms, posteriors
from unbraid.trainers.encoder.readings import forget_readings
from unbraid.trainers.passes import train_passes
from unbraid.trainers.storage import load_linker, save_linker
from unbraid.training.card import model_card, public_name
from unbraid.training.run import Run, open_run
from unbraid.training.start import StartingModel, find_start

FEWEST_MESSAGES = 1_000
_CLEAR_GAIN = 1.3
#: The kinds of evidence, best first, and the change in standard errors that the adapted weights
#: must exceed. Known replies help as a rule, and a few hundred cannot prove it, so they need only
#: show no harm. What is hidden is a stand-in for replies, and must show a gain.
_KINDS = {
    "known": ("known replies and threads", -1.3),
    "hidden": ("hidden mentions and quotes", 2.0),
}


@dataclass(frozen=True)
class Adaptation:
    """What a run found. If `adapted` is false, the folder holds the starting weights.

    Attributes:
        labels, biases, comparisons: By kind of evidence: `known` or `hidden`.
    """

    messages: int
    labels: dict[str, int]
    biases: dict[str, Bias] = field(default_factory=dict)
    comparisons: dict[str, Comparison] = field(default_factory=dict)
    adapted: bool = False

    def summary(self) -> Iterator[str]:
        found = ", and ".join(f"{self.labels[kind]:,} {name}" for kind, (name, _) in _KINDS.items())
        yield f"Read {self.messages:,} messages, with {found}."
        for kind, result in self.comparisons.items():
            ratio, name = np.exp(self.biases[kind].previous), _KINDS[kind][0].capitalize()
            bias = (
                f"a reply to the previous message is recorded {ratio:.2f} times as often as others"
            )
            yield (
                f"{name}, on {result.count:,} kept aside: {result.before:.1f}% right before, "
                f"{result.after:.1f}% after. The right answer's typical probability went from "
                f"{result.chance_before:.1f}% to {result.chance_after:.1f}% "
                f"({'no bias found' if ratio == 1 else bias})."
            )
        if not self.comparisons:
            yield (
                f"Could not measure: that takes about {5 * FEWEST_TO_MEASURE} known replies, or "
                "100 mentions or quotes. The starting weights are kept."
            )
        elif not self.adapted:
            yield "No clear gain was found, so the starting weights are kept."
        elif next(iter(self.comparisons.values())).strength < _CLEAR_GAIN:
            yield "No clear change. Known replies usually help, so the adapted weights are kept."
        else:
            yield "The adapted weights are kept."


def adapt(
    messages: Iterable[Message], output: str | os.PathLike[str], recipe: AdaptRecipe | None = None
) -> Adaptation:
    """Write a model folder for this chat's community. Run again on the same folder, it resumes."""
    recipe = recipe or AdaptRecipe()
    start = find_start(recipe.start_from, read_config)
    linker, config = load_linker(start.folder)
    if config.tokens:
        raise TrainingError(f"adapt needs a message model; for {start.name}, use finetune links")
    channels = _channels(messages, recipe.single_thread)

    with open_run(output, recipe, text=fingerprint(channels), weights=config.checksums) as run:
        community = Community(channels, recipe, run)
        evidence = community.evidence(config)
        counts = {kind: int(rows.sum()) for kind, rows in evidence.kinds.items()}
        result = Adaptation(len(evidence), counts)
        if _measurable(evidence):
            before, old = log_chances(linker, evidence.examples), config
            if recipe.backbone:
                torch.manual_seed(recipe.seed)
                embedder = onnx_encoder(recipe.backbone, run.output)
                linker, config = with_encoder(linker, config, embedder)
            elif is_tuned(config.backbone):
                config = replace(config, backbone=community.tuned(config, evidence, before))
            if config is not old:
                # Other sentence vectors may choose other candidates.
                earlier, evidence = evidence.examples, community.evidence(config)
                chances = carried(np.exp(before), earlier, evidence.examples)[1]
                before = logarithms(chances, evidence.examples)
            result = _trained(result, linker, evidence, before, recipe, run.state)
        forget_readings(run)
        if run.leads:
            _write(result, linker, config, start, run)
    return result


def _channels(messages: Iterable[Message], single_thread: bool) -> list[LabelledChannel]:
    def spoken(channel: LabelledChannel) -> list[Message]:
        return [message for message in channel.messages if message.kind != "system"]

    messages = identify(messages) if single_thread else without_rooms(identify(messages))
    channels = [c for c in label_channels(messages) if len(spoken(c)) > 1]
    if (size := sum(len(spoken(channel)) for channel in channels)) < FEWEST_MESSAGES:
        raise TrainingError(
            f"too little chat to adapt on: {size:,} messages share a channel with another, and "
            f"adapt needs {FEWEST_MESSAGES:,}; it does better with 4,000 or more"
        )
    if len({message.speaker_id for channel in channels for message in spoken(channel)}) < 2:
        raise TrainingError("the chat has only one speaker, so nobody replies to anybody")
    return channels


def _measurable(evidence: Evidence) -> dict[str, Array]:
    """Return the rows kept aside, for each kind of evidence that has enough of them."""
    aside = {kind: rows & evidence.aside for kind, rows in evidence.kinds.items()}
    return {kind: rows for kind, rows in aside.items() if rows.sum() >= FEWEST_TO_MEASURE}


def _bias(evidence: Evidence, chances: Array, kind: str) -> Bias:
    examples = evidence.examples
    rows = ~evidence.aside & (examples.rows.position > 0) & ~(evidence.known & (kind != "known"))
    rows &= ~evidence.complete
    gold = examples.labels.gold & evidence.kinds[kind][:, None]
    return estimate_bias(chances[rows], examples.pairs.lags[rows], gold[rows])


def _trained(
    result: Adaptation,
    linker: Linker,
    evidence: Evidence,
    before: Array,
    recipe: AdaptRecipe,
    folder: Path,
) -> Adaptation:
    """Train the linker in place, and compare it with its log-probabilities from `before`."""
    examples, gold = evidence.examples, evidence.examples.labels.gold
    biases = {kind: _bias(evidence, before, kind) for kind in _KINDS}
    known = np.broadcast_to(evidence.known[:, None], gold.shape)
    offset = np.where(known, *(bias.offsets(examples.pairs.lags) for bias in biases.values()))
    offset[evidence.complete] = 0
    labels = AdaptLabels(
        allowed=examples.labels.allowed,
        gold=gold & ~evidence.aside[:, None],
        kin=examples.labels.kin,
        posterior=posteriors(linker, examples, before, recipe, folder / "emvi"),
        offset=offset,
        weight=np.where(known, 1, recipe.mention_weight).astype(np.float32),
    )
    stages, train = (
        {"draft": recipe.draft, "refine": recipe.refine},
        [replace(examples, labels=labels)],
    )
    read = np.flatnonzero(evidence.complete & ~evidence.aside)
    objective = partial(AdaptObjective, rest_weight=recipe.rest_weight, read=read)
    train_passes(linker, stages, train, [], folder, seed=recipe.seed, objective=objective)

    after = log_chances(linker, examples)
    comparisons = {
        kind: compare(before[rows], after[rows], labels.offset[rows], gold[rows])
        for kind, rows in _measurable(evidence).items()
    }
    kind, best = next(iter(comparisons.items()))
    gained = best.strength > _KINDS[kind][1]
    return replace(result, biases=biases, comparisons=comparisons, adapted=gained)


def _write(
    result: Adaptation,
    linker: Linker,
    config: ModelConfig,
    start: StartingModel[ModelConfig],
    run: Run,
) -> None:
    """Write the adapted model, or else a copy of the starting one."""
    facts = [f"Made by `adapt` from `{public_name(start.name)}`", *result.summary()]
    run.write("report.json", asdict(result))
    if result.adapted:
        if known := result.comparisons.get("known"):
            decoding = replace(config.decoding, temperature=round(known.temperature, 2))
            config = replace(config, decoding=decoding)
        save_linker(linker, config, run.output, model_card(config, facts))
        return
    shutil.rmtree(run.output / OWN_ENCODER, ignore_errors=True)
    run.write("README.md", f"{model_card(start.config, facts)}\n")
    for name in (*start.config.checksums, OWN_ENCODER, CONFIG):
        if (source := start.folder / name).exists():
            with replacing(run.output / name) as draft:
                (shutil.copytree if source.is_dir() else shutil.copyfile)(source, draft)
