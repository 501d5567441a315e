from pathlib import Path

import pytest
import torch
from chats import braided

from unbraid import ModelError, Threader
from unbraid.models.runner import load_model

MODEL = Path(__file__).parents[1] / "contract/format-1/token-linker"


def test_a_token_model_asks_torch_for_its_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ModelError, match="torch cannot use CUDA"):
        Threader.from_pretrained(MODEL, device="cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_token_model_links_alike_on_a_gpu():
    def confidences(device):
        threader = Threader.from_pretrained(MODEL, device=device)
        return [m.confidence for m in threader.link(braided(30), ignore_replies=True)]

    torch.cuda.reset_peak_memory_stats()
    assert confidences("cuda") == pytest.approx(confidences("cpu"), abs=2e-3)
    assert torch.cuda.max_memory_allocated() > 0


def test_a_token_model_keeps_to_its_threads_and_leaves_torch_as_it_was():
    before, seen = torch.get_num_threads(), set()
    model = load_model(MODEL, threads=before + 1)
    model._linker.draft.register_forward_hook(lambda *_: seen.add(torch.get_num_threads()))
    list(Threader(model).link(braided(5), ignore_replies=True))
    assert (seen, torch.get_num_threads()) == ({before + 1}, before)
