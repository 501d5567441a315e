import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from backbones import tiny_backbone
from chats import braided, planted, save
from launch import in_two_processes
from safetensors.torch import load_file

from unbraid import Message, ModelError, Threader
from unbraid.datasets import LabelledChannel, load_links
from unbraid.errors import TrainingError
from unbraid.evaluation.links import score_rules
from unbraid.models.embedders import HashedWords
from unbraid.pretraining import PretrainRecipe, pretrain
from unbraid.tasks import TaskModel, finetune
from unbraid.tasks.links import DataSource, LinksRecipe, Stage, finetune_links, load_linker
from unbraid.trainers.emvi import run
from unbraid.trainers.emvi.batches import make_batch, true_responses, with_negatives
from unbraid.trainers.emvi.chunk import make_chunk
from unbraid.trainers.emvi.e_step import Scorer
from unbraid.trainers.emvi.m_step import MatchingObjective
from unbraid.trainers.emvi.monitor import best_lags, label
from unbraid.trainers.emvi.spool import Spool
from unbraid.trainers.objective import all_logits
from unbraid.trainers.text import TextEncoder
from unbraid.training.recipes import read_recipe

RECIPES = Path(__file__).parents[2] / "recipes" / "emvi"
QUICK = {
    "backbone": "hashed",
    "corpus.chunk_turns": 200,
    "corpus.chunks": 3,
    "m_step.steps": 6,
    "m_step.checkpoint_every": 4,
    "m_step.batch_turns": 64,
    "draft.steps": 3,
    "refine.steps": 3,
}


def quick(**changes):
    return read_recipe(PretrainRecipe, None, QUICK | changes)


def paper(backbone, name="paper-bert-base", **changes):
    small = {
        "backbone": backbone,
        "corpus.chunk_turns": 60,
        "corpus.chunks": 2,
        "corpus.held_out": 12,
        "m_step.steps": 2,
        "m_step.batch_turns": 8,
        "e_step.rounds": 1,
        "e_step.window": 3,
        "stage_two.switch": "chunk",
        "stage_two.chunk": 2,
        "tokens.max_tokens": 50,
        "tokens.message_tokens": 12,
    }
    return read_recipe(PretrainRecipe, RECIPES / f"{name}.toml", small | changes)


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.fixture(scope="module")
def token_model(backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("token")
    pretrain(braided(240), folder, paper(backbone))
    return folder


@pytest.mark.parametrize(
    "length",
    # Here a parent's own parent fits the text of its replies too, so comparing those is slower.
    [{"m_step.sibling_text": False}, {"corpus.chunks": 8, "stage_two.chunk": 8}],
    ids=["without siblings' text", "default"],
)
def test_em_recovers_a_planted_structure_that_recency_cannot(tmp_path, no_export, length):
    data = f"chat:{save(planted(200, seed=1), tmp_path / 'labelled.jsonl')}"
    changes = {
        "corpus.chunk_turns": 5_000,
        "m_step.steps": 80,
        "m_step.learning_rate": 0.02,
        "draft.steps": 80,
        "passes": 1,
        **length,
    }
    recipe = quick(
        validation=data, validation_chooses=False, **changes, **{"m_step.checkpoint_every": 99}
    )
    pretrain(planted(300), tmp_path / "model", recipe)
    scores = json.loads((tmp_path / "model/report/report.json").read_text())["validation"]
    rules = [rule["link_accuracy"] for rule in score_rules(load_links(data, "dev")).values()]
    assert max(*rules, scores["Prior alone"]) < 55
    assert scores["Graph predictor, trained"] > 70


def test_scrambling_the_labels_changes_nothing(tmp_path, no_export):
    chat, rng = braided(450), random.Random(0)
    scrambled = [
        replace(m, reply_to=f"m{rng.randrange(450)}", thread=str(rng.randrange(9))) for m in chat
    ]
    pretrain(chat, tmp_path / "true", quick())
    pretrain(scrambled, tmp_path / "scrambled", quick())
    pretrain(chat, tmp_path / "other seed", quick(seed=1))
    assert weights(tmp_path / "true") == weights(tmp_path / "scrambled")
    assert weights(tmp_path / "true") != weights(tmp_path / "other seed")


@pytest.mark.parametrize("chooses", [False, True])
def test_a_killed_run_resumes_within_a_chunk(
    tmp_path, labelled_chat, monkeypatch, no_export, chooses
):
    changes = {"e_step.rounds": 2, "m_step.reinitialise": True, "e_step.keep": 0.5, "passes": 0}
    recipe = quick(validation=f"chat:{labelled_chat}" if chooses else None, **changes)
    pretrain(braided(450), tmp_path / "unbroken", recipe)

    batch, calls = MatchingObjective.batch, iter(range(99))

    def dying(self, rng, number):
        if next(calls) == 23:
            raise KeyboardInterrupt
        return batch(self, rng, number)

    monkeypatch.setattr(MatchingObjective, "batch", dying)
    with pytest.raises(KeyboardInterrupt):
        pretrain(braided(450), tmp_path / "resumed", recipe)
    pretrain(braided(450), tmp_path / "resumed", recipe)
    assert next(calls) == 36 + 2
    assert weights(tmp_path / "resumed") == weights(tmp_path / "unbroken")
    with pytest.raises(TrainingError, match=r"other data or settings \(text\)"):
        pretrain(braided(451), tmp_path / "resumed", recipe)


@pytest.mark.parametrize(
    ("chat", "reason"),
    [
        ([], "empty"),
        ([Message("ana", "hi")] * 500, "one speaker"),
        (braided(50), "too small: 49"),
        ([Message(f"s{n}", "hi", channel=n) for n in range(500)], "too small: 0"),
    ],
)
def test_a_useless_corpus_is_refused(tmp_path, chat, reason):
    with pytest.raises(TrainingError, match=reason):
        pretrain(chat, tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_interleaved_channels_are_read_back_whole():
    chat = [Message(f"s{n % 5}", str(n), channel=n % 2) for n in range(300)]
    (first, size), (second, _) = Spool(chat).read(range(148, 152))
    assert ([m.text for m in first + second], size) == (["296", "298", "1", "3"], 150)


def start(recipe, chat):
    linker, _, model = run.new_pretrainer(recipe)
    table = make_chunk([(chat, len(chat))], TextEncoder(HashedWords(), linker), recipe)
    label(Scorer(model, recipe, 1), table)
    return model, table


@pytest.mark.parametrize(("encoder", "stage"), [("message", 1), ("token", 1), ("token", 2)])
def test_the_shared_e_step_equals_a_pass_for_each_candidate(backbone, encoder, stage):
    changes = {
        "encoder": encoder,
        "m_step.states": True,
        "e_step.reply_evidence": 0.0,
        "e_step.window": 4,
    }
    recipe = quick(backbone=backbone if encoder == "token" else "hashed", **changes)
    model, table = start(recipe, braided(24))
    shared, plain = (Scorer(model, recipe, stage, plain).e_step(table) for plain in (False, True))
    assert not np.allclose(shared, table.prior, atol=0.01)
    np.testing.assert_allclose(shared, plain, atol=1e-4)


@pytest.mark.parametrize("layout", ["tags", "plain"])
def test_the_candidates_are_the_messages_that_truncation_leaves(backbone, layout):
    recipe = paper(
        backbone, **{"e_step.window": 8, "tokens": {"layout": layout, "max_messages": 9}}
    )
    model, table = start(recipe, braided(20))
    turns = table.turns[2:]
    true = true_responses(table, turns, np.ones((len(turns), 1), int))
    batch = make_batch(table, [true[n : n + 1] for n in range(len(turns))], recipe)
    sequence = model.draft.encoder.encode(batch, speakers=batch["speakers"]).sequence
    shown = [
        len(set(owners[offsets >= 0].tolist())) - 1
        for _, owners, offsets, _ in zip(*sequence, strict=True)
    ]
    assert np.isfinite(table.prior[turns]).sum(1).tolist() == shown
    assert min(shown[8:]) < 8


@pytest.mark.parametrize("form", ["ours", "paper's"])
@pytest.mark.parametrize("stage", [1, 2])
def test_every_objective_can_overfit_a_small_batch(backbone, form, stage):
    small = {"m_step.batch_turns": 4, "m_step.length_groups": 1}
    small |= {"stage_two.beta": 1.0, "stage_two.stage_one_beta": 1.0}
    ours = quick(encoder="token", backbone=backbone, **small)
    recipe = ours if form == "ours" else paper(backbone, **small)
    model, table = start(recipe, braided(9))
    table.posterior = np.eye(table.prior.shape[1], dtype=np.float32)[table.prior.argmax(1)]
    objective = MatchingObjective(table, table.turns[3:5], recipe, stage)
    batch = objective.batch(np.random.default_rng(0), 0)
    optimiser, history = torch.optim.Adam(model.eval().parameters(), 3e-3), []
    for _ in range(120):
        losses = objective.losses(model, batch)
        history.append({name: loss.item() for name, loss in losses.items()})
        optimiser.zero_grad()
        sum(losses.values()).backward()
        optimiser.step()
    assert history[0].keys() == {"matching", "mlm", *["graph"] * (stage == 2)}
    assert [name for name, loss in history[-1].items() if loss > history[0][name] / 4] == []


@pytest.mark.parametrize("marking", ["early", "late"])
def test_matching_never_sees_a_later_message(marking):
    changes = {"m_step.marking": marking, "m_step.states": True, "e_step.reply_evidence": 0.0}
    recipe = quick(**changes, **{"draft.model.layers": 2})
    chat = braided(30)
    changed = chat[:20] + [
        replace(m, text="gus: something else", speaker_id="x") for m in chat[20:]
    ]
    model = start(recipe, chat)[0]
    first, second = (
        Scorer(model, recipe, 2).e_step(start(recipe, part)[1]) for part in (chat, changed)
    )
    np.testing.assert_allclose(first[:20], second[:20], atol=1e-5)
    assert not np.allclose(first[20:], second[20:], atol=1e-5)


def test_negatives_and_the_path_from_matching_to_the_predictor():
    recipe = quick(**{"corpus.dialogue_length": 10})
    model, table = start(recipe, braided(30))
    rows = table.turns[:8]
    true = true_responses(table, rows, np.ones((8, 1), int))
    responses = with_negatives(table, true, np.random.default_rng(0), swap_speakers=False)
    hard, simple = responses.source[8:16], responses.source[16:]
    assert ((hard > rows) & (hard < 10)).all()
    assert (simple != rows).all()
    assert responses.speaker.tolist() == true.speaker.tolist() * 3

    model(make_batch(table, [responses], recipe), stage=2, tau=1.0).matching.sum().backward()
    assert model.draft.predictor.pair.weight.grad.abs().sum() > 0


def test_reinitialising_keeps_the_encoder_the_mlm_head_and_the_predictor(backbone):
    model = run.new_pretrainer(paper(backbone))[2]
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    model.reinitialise()
    moved = {n for n, tensor in model.state_dict().items() if not torch.equal(tensor, before[n])}
    assert {name.split(".")[0] for name in moved - {"draft.encoder.addressee"}} == {
        "linear_head",
        "chain_head",
    }
    assert "draft.encoder.addressee" in moved


def test_a_token_model_is_also_a_plain_encoder(token_model, backbone):
    trained, original = (transformers.AutoModel.from_pretrained(f) for f in (token_model, backbone))
    ours = load_linker(token_model)[0].draft.encoder.backbone
    name = "encoder.layer.0.output.dense.weight"
    assert torch.equal(trained.state_dict()[name], ours.state_dict()[name])
    assert not torch.equal(trained.state_dict()[name], original.state_dict()[name])
    assert "draft.encoder.addressee" in load_file(token_model / "unbraid.safetensors")


def test_the_report_covers_both_stages(token_model):
    chunks = json.loads((token_model / "report/report.json").read_text())["chunks"]
    assert [chunk["stage"] for chunk in chunks] == [1, 2]
    for name in ("distances", "trend"):
        assert (token_model / f"report/{name}.png").read_bytes().startswith(b"\x89PNG")


def test_a_token_model_threads_and_can_be_finetuned(token_model, labelled_chat, tmp_path):
    data = (DataSource(source=f"chat:{labelled_chat}", validate=False),)
    finetune_links(
        LinksRecipe(data=data, start_from=str(token_model), draft=Stage(steps=2)), tmp_path
    )
    assert weights(tmp_path) != weights(token_model)
    threader = Threader.from_pretrained(tmp_path)
    linked = list(threader.link(braided(40), ignore_replies=True))
    assert [m.reply_to is None for m in linked] == [True] + [False] * 39
    assert list(threader.link(braided(25), ignore_replies=True)) == linked[:25]

    (tmp_path / "tokenizer.json").write_text("{}")
    with pytest.raises(ModelError, match=r"tokenizer.json is damaged"):
        Threader.from_pretrained(tmp_path)


@pytest.fixture(scope="module")
def default_token_model(backbone, tmp_path_factory):
    folder, small = tmp_path_factory.mktemp("default"), {"m_step.steps": 2, "m_step.batch_turns": 4}
    small |= {"corpus": {"chunk_turns": 60, "fitted_chunks": 2, "held_out": 12}}
    pretrain(braided(240), folder, quick(encoder="token", backbone=backbone, **small))
    return folder


def test_the_default_token_model_threads_as_it_was_trained(default_token_model):
    linker, config = load_linker(default_token_model)
    assert (config.tokens.layout, list(config.passes)) == ("plain", ["draft", "refine"])
    chat = braided(30)
    text = TextEncoder(HashedWords(), linker)
    table = make_chunk([(chat, len(chat))], text, PretrainRecipe())
    table = table.drafted(all_logits(linker.draft, table).softmax(-1).numpy(), config.features)
    chances = all_logits(linker.refine, table).softmax(-1).numpy()
    linked = list(Threader.from_pretrained(default_token_model).link(chat, ignore_replies=True))
    ids = [message.id for message in linked]
    for row, message in enumerate(linked[1:], 1):
        lag = row - ids.index(message.reply_to) if message.reply_to else 0
        (expected,) = chances[row, table.pairs.lags[row] == lag]
        assert message.confidence == pytest.approx(expected, abs=0.01)


def test_a_token_model_gives_a_task_its_graphs(default_token_model, labelled_chat, tmp_path):
    settings = {"backbone": "hashed", "training.steps": 2, "graph_model": str(default_token_model)}
    finetune("addressee", f"chat:{labelled_chat}", tmp_path, **settings)
    task, linker = TaskModel.from_pretrained(tmp_path)._task, load_linker(default_token_model)[0]
    chat = braided(30)
    table = make_chunk([(chat, len(chat))], TextEncoder(HashedWords(), linker), PretrainRecipe())
    expected = best_lags(table, all_logits(linker.draft, table).numpy())
    corpus = task.corpus([LabelledChannel(chat, asked=range(30))])
    assert task.graphs.parents(corpus).tolist() == expected.tolist()
    assert len(set(expected)) > 2


@pytest.mark.parametrize(
    ("name", "stage", "losses", "marks"),
    [
        ("paper-bert-base", 1, {"matching"}, True),
        ("paper-bert-base", 2, {"matching", "graph", "mlm"}, True),
        ("paper-electra-large", 2, {"matching", "graph", "mlm"}, True),
        ("paper-crm", 1, {"matching"}, True),
        ("paper-crm-mlm", 1, {"matching", "mlm"}, True),
        ("paper-crm-without-em", 1, {"matching"}, False),
        ("paper-crm-mlm-without-em", 1, {"matching", "mlm"}, False),
    ],
)
def test_each_paper_recipe_trains_what_it_says(tmp_path, name, stage, losses, marks):
    recipe = paper(tiny_backbone(tmp_path, "electra" if "electra" in name else "bert"), name)
    model, table = start(recipe, braided(12))
    objective = MatchingObjective(table, table.turns, recipe, stage, tau=1.0)
    batch = objective.batch(np.random.default_rng(0), 0)
    found = objective.losses(model, batch)
    assert (found.keys(), bool(batch["marked"].any())) == (losses, marks)
    assert all(0 < loss.item() < 20 for loss in found.values())


@pytest.mark.parametrize("path", sorted(RECIPES.rglob("*.toml")), ids=lambda path: path.stem)
def test_every_recipe_loads_and_differs_from_the_default(path):
    assert read_recipe(PretrainRecipe, path) != PretrainRecipe()


def test_two_processes_share_the_work_and_stay_equal(tmp_path):
    in_two_processes(Path(__file__).with_name("two_processes.py"), tmp_path)
    first, second = (load_file(tmp_path / f"process-{rank}.safetensors") for rank in (0, 1))
    assert not torch.equal(first.pop("first batch"), second.pop("first batch"))
    assert first.pop("E-step batches") + second.pop("E-step batches") == 3
    torch.testing.assert_close(first, second, rtol=0, atol=0)

    recipe = quick()
    model, table = start(recipe, braided(500))
    np.testing.assert_allclose(first["E-step"], Scorer(model, recipe, 1).e_step(table), atol=1e-4)
    saved = load_file(tmp_path / "model/model.safetensors")["draft.predictor.score.weight"]
    assert torch.equal(saved, first["draft.predictor.score.weight"])
    assert not torch.equal(saved, model.draft.predictor.score.weight)
