import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from chats import TOPICS, planted

from unbraid import Message
from unbraid.errors import UnbraidError
from unbraid.models.embedders import HashedWords
from unbraid.pretraining import PretrainRecipe, pretrain
from unbraid.tasks.links import load_linker
from unbraid.trainers.emvi import relearning, run, token_vectors
from unbraid.trainers.emvi.chunk import make_chunk
from unbraid.trainers.emvi.monitor import best_lags
from unbraid.trainers.emvi.posterior import posterior
from unbraid.trainers.objective import all_logits, by_block
from unbraid.trainers.text import TextEncoder
from unbraid.training.checkpoint import cpu_copies
from unbraid.training.recipes import layered, read_recipe

QUICK = {
    "encoder": "token",
    "corpus": {"chunks": 1, "held_out": 12},
    "m_step": {"steps": 1, "batch_turns": 2},
    "draft.steps": 1,
    "vectors": {"steps": 4, "checkpoint_every": 2},
    "relearning": {"steps": 4, "checkpoint_every": 2},
    "refine.steps": 1,
}


def quick(backbone, **changes):
    return read_recipe(PretrainRecipe, None, layered(QUICK, {"backbone": backbone}, changes))


def begin(backbone, dialogues, **changes):
    recipe = quick(backbone, **changes)
    linker = run.new_pretrainer(recipe)[0]
    parts = [(dialogue, len(dialogue)) for dialogue in dialogues]
    return linker.draft, make_chunk(parts, TextEncoder(HashedWords(), linker), recipe), recipe


def relearned(backbone, folder, **changes):
    """Give the true parents evidence that is too weak to outweigh the prior at once."""
    chat = list(planted(40))
    dialogues = [chat[n : n + 6] for n in range(0, len(chat), 6)]
    settings = {"relearning.steps": 40, "relearning.learning_rate": 0.02} | changes
    draft, chunk, recipe = begin(backbone, dialogues, **settings)
    true = np.array([0 if m.reply_to is None else int(m.id) - int(m.reply_to) for m in chat])
    chunk.posterior = posterior(chunk.prior + 0.5 * (chunk.pairs.lags == true[:, None]))
    drafted, after = relearning.relearn(draft, chunk, recipe, folder)
    return (best_lags(chunk, drafted) == true)[chunk.turns].mean(), chunk.posterior, after


def answered(count, seed, reply):
    """Two people each name a topic, and a third answers one. Return the chat and the true lags."""
    rng, topics = np.random.default_rng(seed), TOPICS[:4]
    pairs = [rng.choice(topics, 2, replace=False) for _ in range(count)]
    lags = rng.integers(1, 3, count)
    texts = [[*pair, reply(pair[-lag])] for pair, lag in zip(pairs, lags, strict=True)]
    return [[Message(f"s{n}", str(t)) for n, t in enumerate(each)] for each in texts], lags


def test_the_vectors_learn_which_words_answer_which(backbone, tmp_path):
    reply = dict(zip(TOPICS[:4], TOPICS[4:], strict=False)).get
    tuning = {"steps": 60, "windows": 24, "backbone_learning_rate": 3e-3, "checkpoint_every": 60}
    draft, chunk, recipe = begin(backbone, answered(100, 0, reply)[0], vectors=tuning)
    unseen, lags = answered(100, 1, reply)
    tokens = draft.encoder.tokenise([m.text for each in unseen for m in each]).ids

    def accuracy():
        vectors = draft.encoder.read_alone(torch.from_numpy(tokens)).view(100, 3, -1)
        nearest = (vectors[:, :2] * vectors[:, 2:]).sum(-1).argmax(1).numpy()
        return (2 - nearest == lags).mean()

    before = accuracy()
    token_vectors.tune_token_vectors(draft, chunk, recipe, tmp_path)
    assert before < 0.75 < 0.95 < accuracy()


def test_a_batch_with_no_reply_trains_nothing_and_does_not_fail(backbone, tmp_path):
    draft, chunk, recipe = begin(backbone, answered(4, 0, str)[0], **{"vectors.weight_decay": 0.0})
    chunk.posterior = (chunk.pairs.lags == 0).astype(np.float32)
    before = cpu_copies(draft.state_dict())
    token_vectors.tune_token_vectors(draft, chunk, recipe, tmp_path)
    torch.testing.assert_close(draft.state_dict(), before)


def test_the_text_decides_where_nothing_else_does(backbone, tmp_path):
    dialogues, lags = answered(60, 0, str)
    # With so small a share, the predictor's first guesses cannot break the prior's ties.
    settings = {"relearning.share": 0.01, "e_step.single.recency": 0.0}
    draft, chunk, recipe = begin(backbone, dialogues, **settings)
    # A random backbone's positions and brackets would drown the one word.
    torch.nn.init.normal_(draft.encoder.backbone.get_input_embeddings().weight)
    after = relearning.relearn(draft, chunk, recipe, tmp_path)[1]
    true = chunk.pairs.lags[2::3] == lags[:, None]
    np.testing.assert_allclose(chunk.posterior[2::3][true], 0.5)
    assert after[2::3][true].min() > 0.52


def test_weak_evidence_adds_up_once_the_predictor_is_the_prior(backbone, tmp_path):
    fitted = relearned(backbone, tmp_path / "fitted", **{"relearning.share": 0.0})[0]
    assert fitted < 0.65 < 0.85 < relearned(backbone, tmp_path / "relearned")[0]


def test_evidence_that_is_noise_is_not_learned_by_heart(backbone, tmp_path):
    rng, words = np.random.default_rng(0), ["try", "again", "the", "kernels", "works"]
    dialogues = [
        [Message(f"s{n}", " ".join(rng.choice(words, 3))) for n in range(3)] for _ in range(80)
    ]
    settings = {"relearning.steps": 80, "relearning.learning_rate": 0.02}
    draft, chunk, recipe = begin(backbone, dialogues, **settings)
    # With the same cues for every dialogue, only the states could tell them apart.
    draft.encoder.config = replace(draft.encoder.config, own_cosine=False)
    chunk.pairs.cues[:] = np.tile(chunk.pairs.cues[:3], (80, 1, 1))
    noise = rng.integers(1, 3, len(chunk))
    chunk.posterior = posterior(chunk.prior + 3.0 * (chunk.pairs.lags == noise[:, None]))
    drafted = relearning.relearn(draft, chunk, recipe, tmp_path)[0]
    assert (best_lags(chunk, drafted) == noise)[2::3].mean() < 0.65
    np.testing.assert_allclose(all_logits(draft.eval(), chunk).softmax(-1), drafted, atol=1e-4)


@pytest.mark.parametrize("change", [{"corpus.single_up_to": 3}, {"e_step.reply_evidence": 0.0}])
def test_with_no_evidence_the_posteriors_stay(backbone, tmp_path, change):
    _, before, after = relearned(backbone, tmp_path, **change, **{"relearning.steps": 2})
    np.testing.assert_allclose(after, before, atol=1e-5)


def test_the_cosine_is_of_two_messages_read_alone(backbone):
    texts = ["try again", "the kernels", "works", "try again"]
    draft, chunk, recipe = begin(backbone, [[Message(f"s{n}", t) for n, t in enumerate(texts)]])
    torch.nn.init.normal_(draft.encoder.speakers.weight)
    (reading,) = by_block(draft.read, draft.eval(), chunk, shared=False)
    cues = dict(zip(recipe.features.draft_cues, reading.pair_cues[3, 0, 1:4].T, strict=True))
    written = [f"[CLS] {text} [SEP]" for text in reversed(texts)]
    ids = [draft.encoder.tokenizer(text, return_tensors="pt").input_ids for text in written]
    alone = torch.cat([draft.encoder.backbone(each).last_hidden_state.mean(1) for each in ids])
    alone = torch.nn.functional.normalize(alone)
    torch.testing.assert_close(cues["cosine"], 2 * alone[1:] @ alone[0])
    torch.testing.assert_close(cues["cosine_shortfall"], 2 - cues["cosine"])


def test_a_pass_that_forgot_its_states_scores_the_same_without_them(backbone, monkeypatch):
    short = {"tokens": {"max_tokens": 20, "message_tokens": 8}}
    draft, chunk, _ = begin(backbone, [list(planted(1))], **short)
    draft.predictor.forget_states()
    with_states = all_logits(draft.train(), chunk)
    assert (with_states[5, 1:6] > -100).tolist() == [True, True, False, False, False]
    monkeypatch.setattr(draft.encoder, "encode", None)
    torch.testing.assert_close(all_logits(draft.eval(), chunk), with_states)


@pytest.mark.parametrize("change", [{"tokens.own_cosine": False}, {"features.pair_cues": ["lag"]}])
def test_relearning_with_no_cosine_is_refused(backbone, change):
    with pytest.raises(UnbraidError, match="relearning needs tokens"):
        quick(backbone, **change)


@pytest.mark.parametrize("objective", [token_vectors._Replies, relearning._Relearning])
def test_a_run_that_is_killed_at_the_end_resumes(
    backbone, tmp_path, monkeypatch, no_export, objective
):
    recipe = quick(backbone)
    pretrain(planted(45), tmp_path / "unbroken", recipe)
    batch, calls = objective.batch, iter(range(99))

    def dying(self, rng, number):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return batch(self, rng, number)

    monkeypatch.setattr(objective, "batch", dying)
    with pytest.raises(KeyboardInterrupt):
        pretrain(planted(45), tmp_path / "resumed", recipe)
    pretrain(planted(45), tmp_path / "resumed", recipe)
    assert next(calls) == 4 + 2
    for name in ("unbraid.safetensors", "model.safetensors"):
        saved = [(tmp_path / folder / name).read_bytes() for folder in ("unbroken", "resumed")]
        assert saved[0] == saved[1]


def test_a_run_from_before_relearning_goes_on_without_it(backbone, tmp_path):
    former = {"relearning.share": 0.0, "tokens.own_cosine": False}
    pretrain(planted(45), tmp_path, quick(backbone, **former))
    identity = json.loads((path := tmp_path / "training/run.json").read_text())
    del identity["relearning"], identity["tokens"]["own_cosine"]
    path.write_text(json.dumps(identity))
    pretrain(planted(45), tmp_path, quick(backbone))
    assert not load_linker(tmp_path)[1].tokens.own_cosine
    assert not (tmp_path / "training/relearning").exists()
