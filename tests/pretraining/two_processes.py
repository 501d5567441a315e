"""Run by each process in the two-process test. Saves what that process saw and learned."""

import sys
from pathlib import Path

import torch
from accelerate import PartialState
from chats import braided
from safetensors.torch import save_file
from test_pretrain import quick, start

from unbraid.pretraining import pretrain
from unbraid.trainers import storage
from unbraid.trainers.emvi import run
from unbraid.trainers.emvi.e_step import Scorer
from unbraid.trainers.emvi.m_step import MatchingObjective

if __name__ == "__main__":
    folder, seen, passes = Path(sys.argv[1]), {}, []
    storage.export_onnx = lambda *arguments: arguments[-1].touch()

    model, table = start(quick(), braided(500))
    model.register_forward_hook(lambda *_: passes.append(1))
    seen["E-step"] = torch.from_numpy(Scorer(model, quick(), 1).e_step(table))
    seen["E-step batches"] = torch.tensor(len(passes))

    batch, begin, linkers = MatchingObjective.batch, run.new_pretrainer, []

    def recording(self, rng, number):
        drawn = batch(self, rng, number)
        seen.setdefault("first batch", drawn["rows"].sum())
        return drawn

    MatchingObjective.batch = recording
    run.new_pretrainer = lambda recipe: linkers.append(begin(recipe)) or linkers[0]
    pretrain(braided(450), folder / "model", quick())
    name = f"process-{PartialState().process_index}.safetensors"
    save_file(seen | linkers[0][0].state_dict(), folder / name)
