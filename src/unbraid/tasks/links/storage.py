"""Write a linker as a model folder, and read its torch weights back."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from unbraid.chat import Message
from unbraid.errors import ModelError
from unbraid.files import replacing
from unbraid.nn import Linker
from unbraid.threader.config import ModelConfig
from unbraid.threader.folder import CONFIG, WEIGHTS, checked, checksum, read_config
from unbraid.threader.graph_cues import N_GRAPH_CUES
from unbraid.threader.inputs import pass_inputs
from unbraid.threader.message_cues import Describer
from unbraid.threader.pair_cues import describe_pairs
from unbraid.training.export import export_onnx


def save_linker(linker: Linker, config: ModelConfig, folder: Path, card: str) -> None:
    """Write the weights, an ONNX file for each pass, the card, and last the config."""
    linker = linker.cpu().eval()
    with replacing(folder / WEIGHTS) as draft:
        draft.write_bytes(save({name: t.contiguous() for name, t in linker.state_dict().items()}))
    for name, link_pass in linker.items():
        example = _example(config.vector_width, N_GRAPH_CUES if name == "refine" else 0)
        axes = {
            field: {1: "children" if field in ("candidates", "pair_cues") else "messages"}
            for field in example
        }
        axes["candidates"][2] = axes["pair_cues"][2] = "choices"
        with replacing(folder / f"{name}.onnx") as draft:
            export_onnx(link_pass, example, axes, draft)

    files = [WEIGHTS, *(f"{name}.onnx" for name in linker)]
    config = replace(config, checksums={name: checksum(folder / name) for name in files})
    for name, text in {"README.md": card, CONFIG: json.dumps(asdict(config), indent=2)}.items():
        with replacing(folder / name) as draft:
            draft.write_text(text.rstrip() + "\n", "utf-8")


def load_linker(folder: Path) -> tuple[Linker, ModelConfig]:
    """Return a model folder's linker, in evaluation mode, and its config."""
    config = read_config(folder)
    linker = Linker(config)
    try:
        linker.load_state_dict(load_file(checked(folder, config, WEIGHTS)))
    except RuntimeError as error:
        raise ModelError(f"{folder} is damaged: its weights do not fit its {CONFIG}") from error
    return linker.eval(), config


def _example(vector_width: int, extra_cues: int) -> dict[str, torch.Tensor]:
    table = Describer().describe([Message("a", "b")] * 9).table
    table["vectors"] = torch.zeros(9, vector_width).numpy()
    inputs = pass_inputs(table, 4, describe_pairs(table, 4, 9))
    example = {name: torch.tensor(array)[None] for name, array in inputs.items()}
    example["pair_cues"] = torch.nn.functional.pad(example["pair_cues"], (0, extra_cues))
    return example
