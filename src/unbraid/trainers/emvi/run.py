"""`pretrain`: from unlabelled messages to a model folder."""

import logging
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from unbraid.chat import Message
from unbraid.datasets import load_links
from unbraid.errors import TrainingError
from unbraid.models.config import Decoding, ModelConfig
from unbraid.nn import Linker
from unbraid.nn.backbones import check_pooler, load_mlm_head
from unbraid.trainers.emvi import monitor
from unbraid.trainers.emvi.choosing import chosen_prior, chosen_recipe, sample_of
from unbraid.trainers.emvi.chunk import Chunk, labelled_chunk, make_chunk
from unbraid.trainers.emvi.fitting import fit_passes
from unbraid.trainers.emvi.learned_prior import LearnedPrior
from unbraid.trainers.emvi.model import Pretrainer
from unbraid.trainers.emvi.progress import Position, Progress
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.trainers.emvi.report import write_report
from unbraid.trainers.emvi.schedule import Schedule
from unbraid.trainers.emvi.source import CORPUS, shared_spool, spooled, stamp_of
from unbraid.trainers.emvi.spool import Spool
from unbraid.trainers.emvi.vectors import with_tuned_vectors
from unbraid.trainers.encoder.readings import forget_readings
from unbraid.trainers.examples import Examples
from unbraid.trainers.objective import all_logits
from unbraid.trainers.storage import new_linker, save_linker
from unbraid.trainers.supervised.recipe import default_shape
from unbraid.trainers.text import TextEncoder
from unbraid.training.card import model_card
from unbraid.training.processes import join_processes
from unbraid.training.run import Run, as_begun, open_run, state_folder
from unbraid.training.vector_cache import cached_embedder

_FEWEST_CHUNKS = 4
# What a run did that began before these keys existed.
_FORMER = {
    "corpus.topics": False,
    "from_chat": False,
    "tokens.own_cosine": False,
    "relearning.share": 0.0,
}
# A learned prior is unsure among a thread's messages, whose sum would outvote a likely start.
_LEARNED_DECODING = Decoding(thread_weight=0.5)
_PRIOR, _TRAINED = "Prior alone", "Graph predictor, trained"

logger = logging.getLogger("unbraid")


def pretrain(
    messages: Iterable[Message],
    output: str | os.PathLike[str],
    recipe: PretrainRecipe | None = None,
    *,
    inputs: Sequence[str] = (),
) -> None:
    """Pre-train with EM+VI, and write a model folder with a report in it.

    Training never sees the messages' own links and threads, though with `corpus.trees` the links
    decide the dialogues. Run again on the same folder, it resumes.

    Args:
        inputs: The files, folders or `KIND:PATH` that `messages` reads lazily. While those are
            unchanged, a resumed run takes the corpus from its own folder and leaves `messages` be.
    """
    recipe = as_begun(recipe or PretrainRecipe(), output, _FORMER)
    read, stamp, copy = None, stamp_of(inputs, recipe), state_folder(output) / CORPUS
    if join_processes().is_main_process:
        read = Spool.kept(copy, stamp) or spooled(messages, recipe)
    with (
        open_run(output, recipe, text=read and read.fingerprint) as run,
        shared_spool(read, copy, stamp) as spool,
    ):
        stop = _divide(spool.size, recipe)[0].start
        sample = sample_of(spool, stop)
        recipe, tuned = chosen_recipe(recipe, sample), None
        if recipe.tune_vectors:
            recipe, tuned = with_tuned_vectors(recipe, spool, stop, run)
        linker, config, model = new_pretrainer(recipe)
        text = TextEncoder(tuned or cached_embedder(config.vectors), linker)
        learned = chosen_prior(recipe, sample, text)
        logger.info("vectors: %s; prior: %s", config.vectors, "learned" if learned else "fixed")
        if learned:
            config = replace(config, decoding=_LEARNED_DECODING)
        validation, scores = _validation(recipe, text, learned), {}
        if validation:
            scores["Graph predictor, untrained"] = link_accuracy(linker, validation)
            scores[_PRIOR] = monitor.accuracy(validation, validation.prior)

        held_out, spans = _divide(spool.size, recipe)
        total = recipe.corpus.chunks or max(len(spans), _FEWEST_CHUNKS)

        @lru_cache(maxsize=1)
        def chunk_of(span: range) -> Chunk:
            return make_chunk(spool.read(span), text, recipe, learned)

        def load_chunk(number: int) -> Chunk:
            return chunk_of(spans[number % len(spans)])

        fixed = recipe.stage_two.enabled and recipe.stage_two.switch == "chunk"
        switch = recipe.stage_two.chunk - 1 if fixed else None
        progress = Progress(run.state, Position(recipe.e_step.confidence, switch=switch))
        if progress.restore(model):
            logger.info("resuming after %d of %d chunks", progress.position.chunk, total)
        schedule = Schedule(model, recipe, progress, load_chunk, chunk_of(held_out), validation)
        while progress.position.chunk < total:
            _log(schedule.train_chunk(), f"chunk {progress.position.chunk} of {total}")
            _report(run, progress, scores, validation)

        if recipe.fitted_passes:
            chunks = schedule.last_posteriors(min(recipe.corpus.fitted_chunks, len(spans)))
            fit_passes(linker, Chunk.join(chunks), recipe, run.state)
        elif progress.position.head == 1:
            logger.warning("the run ended in stage 1, so its graph predictor is untrained")
        if validation:
            scores[_TRAINED] = link_accuracy(linker, validation)
            figures = (f"{name.lower()} {score:.1f}" for name, score in scores.items())
            logger.info("validation: %s", ", ".join(figures))
        _report(run, progress, scores, validation)
        if run.leads:
            forget_readings(run)
            card = _card(recipe, config, spool.size, schedule.chooses)
            save_linker(linker, config, run.output, card)
        logger.info("saved the model in %s, and its report in %s", output, run.output / "report")
        _warn_if_no_better(scores, progress.position.history[-1], schedule.held_out)


def new_pretrainer(recipe: PretrainRecipe) -> tuple[Linker, ModelConfig, Pretrainer]:
    refines = recipe.fitted_passes == 2
    linker, config = new_linker(
        recipe.backbone,
        draft=recipe.draft.model or default_shape("draft"),
        refine=(recipe.refine.model or default_shape("refine")) if refines else None,
        tokens=recipe.tokens if recipe.encoder == "token" else None,
        decoding=Decoding(),
        seed=recipe.seed,
        features=recipe.features,
    )
    masks = recipe.stage_two.stage_one_beta or recipe.stage_two.beta
    mlm_head = load_mlm_head(config.backbone, linker.draft.encoder) if masks else None
    if recipe.m_step.marking == "early":
        check_pooler(config.backbone, linker.draft.encoder, "stage 1's matching")
    return linker, config, Pretrainer(linker.draft, recipe.m_step, mlm_head)


def _validation(
    recipe: PretrainRecipe, text: TextEncoder, learned: LearnedPrior | None
) -> Chunk | None:
    if recipe.validation is None:
        return None
    channels = load_links(os.path.expandvars(recipe.validation), "dev")
    chunk = labelled_chunk(channels, text, recipe, learned)
    if chunk is None:
        raise TrainingError(f"{recipe.validation} has no labelled replies in its dev split")
    return chunk


def _divide(size: int, recipe: PretrainRecipe) -> tuple[range, list[range]]:
    """Return the held-out end of the corpus, and the rest as even chunks."""
    kept = size - min(recipe.corpus.held_out, size // 10)
    count = math.ceil(kept / recipe.corpus.chunk_turns)
    spans = [range(kept * n // count, kept * (n + 1) // count) for n in range(count)]
    return range(kept, size), spans


def link_accuracy(linker: Linker, validation: Examples) -> float:
    logits = all_logits(linker.eval().draft, validation, shared=True)
    if linker.refine:
        validation = validation.drafted(logits.softmax(-1).numpy(), linker.refine.features)
        logits = all_logits(linker.refine, validation, shared=True)
    return monitor.accuracy(validation, np.where(validation.labels.allowed, logits, -np.inf))


def _log(measures: monitor.Measures, title: str) -> None:
    facts = [
        f"matching recall {measures.recall:.1f}",
        f"{measures.changed:.1f}% of parents changed",
    ]
    if measures.accuracy is not None:
        facts.append(f"validation accuracy {measures.accuracy:.1f}")
    logger.info("%s, stage %d: %s", title, measures.stage, ", ".join(facts))
    if sign := monitor.collapse(measures):
        logger.warning("the run may be collapsing: %s", sign)


def _warn_if_no_better(scores: dict[str, float], last: monitor.Measures, held_out: Chunk) -> None:
    if not scores:
        if sign := monitor.shortfall(last, len(held_out.turns)):
            logger.warning("the run seems to have ended no better than its prior: %s", sign)
    elif scores[_TRAINED] <= scores[_PRIOR]:
        figures = f"{scores[_TRAINED]:.1f} against {scores[_PRIOR]:.1f}"
        logger.warning("the run ended no better than its prior: %s on validation", figures)


def _report(
    run: Run, progress: Progress, scores: dict[str, float], validation: Chunk | None
) -> None:
    gold = None
    if validation:
        rows = validation.scored & validation.labels.gold.any(1)
        gold = monitor.distances(monitor.best_lags(validation, validation.labels.gold)[rows])
    write_report(run, progress.position.history, scores, gold)


def _card(recipe: PretrainRecipe, config: ModelConfig, size: int, labels_chose: bool) -> str:
    labels = (
        "A labelled validation set chose among checkpoints" if labels_chose else "No label was used"
    )
    facts = [
        f"Pre-trained with EM+VI on {size:,} messages, with seed {recipe.seed}; see `report/`",
        *["Known replies decided the dialogues, and were then hidden"] * recipe.corpus.trees,
        f"{labels}, and `confidence` is not calibrated",
    ]
    return model_card(config, facts)
