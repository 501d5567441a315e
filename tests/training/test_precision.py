import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState
from tasks_data import settings, untrained

from unbraid import datasets
from unbraid.models.config import Decoding, PassConfig, TokenConfig
from unbraid.models.embedders import HashedWords
from unbraid.tasks import TASKS, finetune
from unbraid.tasks.common.config import Training
from unbraid.trainers.examples import make_examples
from unbraid.trainers.objective import all_logits
from unbraid.trainers.storage import new_linker
from unbraid.trainers.text import TextEncoder
from unbraid.training.loop import precision


def types_in_bf16(model, run):
    """Return the types that linear layers give: those of the transformers, and those of heads."""
    layers, heads = set(), set()
    for name, part in model.named_modules():
        if isinstance(part, torch.nn.Linear):
            seen = layers if {"backbone", "layers"} & {*name.split(".")} else heads
            part.register_forward_hook(lambda _, __, output, seen=seen: seen.add(output.dtype))
    with precision("bf16", torch.device("cpu")):
        run()
    return layers, heads


@pytest.mark.parametrize("by_token", [False, True])
def test_a_linker_scores_parents_in_fp32(backbone, molweni, by_token):
    linker, config = new_linker(
        backbone if by_token else "hashed",
        draft=PassConfig(layers=1),
        refine=None,
        tokens=TokenConfig() if by_token else None,
        decoding=Decoding(),
        seed=0,
    )
    text = TextEncoder(HashedWords(), linker)
    examples = make_examples(datasets.load(molweni, "dev")[:2], text, config.features)
    found = types_in_bf16(linker, lambda: all_logits(linker.draft, examples))
    assert found == ({torch.bfloat16}, {torch.float32})


@pytest.mark.parametrize("name", sorted(TASKS.keys() - {"newcomer"}))
def test_a_task_head_scores_in_fp32(backbone, molweni, labelled_chat, name):
    task = untrained(name, backbone=backbone, graph="none")
    data = molweni if name in ("parsing", "qa") else f"chat:{labelled_chat}"
    corpus = task.corpus(datasets.load(data, "dev"))
    task.prepare(corpus, examples := task.examples(corpus)[:2])
    batch = task.training_batch(corpus, examples, np.random.default_rng(0), Training())
    assert types_in_bf16(task, lambda: task(batch)) == ({torch.bfloat16}, {torch.float32})


@pytest.mark.parametrize("recipe", ["no", "bf16"])
def test_accelerates_own_bf16_changes_nothing(backbone, molweni, tmp_path, monkeypatch, recipe):
    chosen = settings(backbone) | {"training.mixed_precision": recipe}
    try:
        for name in ("no", "bf16"):
            monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", name)
            AcceleratorState._reset_state()
            finetune("parsing", molweni, tmp_path / name, **chosen)
            assert AcceleratorState().mixed_precision == name
    finally:
        AcceleratorState._reset_state()
    plain, asked = ((tmp_path / n / "unbraid.safetensors").read_bytes() for n in ("no", "bf16"))
    assert plain == asked
