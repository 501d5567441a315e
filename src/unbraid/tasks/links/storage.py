"""Make a linker, write it as a model folder, and read its torch weights back.

A `token` model's folder is also a plain Hugging Face encoder, the Vanilla form: `AutoModel` loads
it. Its addressee embedding and graph predictor are in a file beside that.
"""

import json
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save

from unbraid.chat import Message
from unbraid.errors import ModelError
from unbraid.files import replacing, write_whole
from unbraid.nn import Linker, TokenEncoder
from unbraid.nn.backbones import DEFAULT_BACKBONE, load_token_encoder, quietly
from unbraid.threader.config import Decoding, ModelConfig, PassConfig, TokenConfig
from unbraid.threader.folder import CONFIG, EXTRA_WEIGHTS, WEIGHTS, checked, checksum, read_config
from unbraid.threader.graph_cues import N_GRAPH_CUES
from unbraid.threader.inputs import pass_inputs
from unbraid.threader.message_cues import Describer
from unbraid.threader.pair_cues import describe_pairs
from unbraid.threader.vectors import HASHED, MINILM, load_embedder
from unbraid.training.export import export_onnx

_BACKBONE = "draft.encoder.backbone."


def new_linker(
    backbone: str | None,
    *,
    draft: PassConfig,
    refine: PassConfig | None,
    tokens: TokenConfig | None,
    decoding: Decoding,
    seed: int,
) -> tuple[Linker, ModelConfig]:
    """Return an untrained linker: a `token` one if `tokens` is set, else a `message` one."""
    backbone = backbone or (DEFAULT_BACKBONE if tokens else MINILM)
    embedder = load_embedder(HASHED if tokens else backbone)
    config = ModelConfig(
        encoder="token" if tokens else "message",
        backbone=backbone if tokens else embedder.name,
        vector_width=embedder.width,
        draft=draft,
        refine=refine,
        tokens=tokens,
        decoding=decoding,
    )
    torch.manual_seed(seed)
    return Linker(config, load_token_encoder(backbone, tokens) if tokens else None), config


def save_linker(linker: Linker, config: ModelConfig, folder: Path, card: str) -> None:
    """Write the weights, the form that runs, the card, and last the config."""
    weights = {
        name: tensor.contiguous()
        for name, tensor in linker.cpu().eval().state_dict().items()
        if not name.startswith(_BACKBONE)
    }
    own = EXTRA_WEIGHTS if config.tokens else WEIGHTS
    write_whole(folder / own, save(weights))
    if isinstance(encoder := linker.draft.encoder, TokenEncoder):
        files, fields = _save_backbone(encoder, folder)
    else:
        files, fields = _export(linker, config, folder), None

    config = replace(config, checksums={name: checksum(folder / name) for name in [own, *files]})
    if fields is not None:
        fields |= {"format_version": config.format_version, "unbraid": asdict(config)}
    write_whole(folder / "README.md", f"{card}\n".encode())
    write_whole(folder / CONFIG, f"{json.dumps(fields or asdict(config), indent=2)}\n".encode())


def load_linker(folder: Path) -> tuple[Linker, ModelConfig]:
    """Return a model folder's linker, in evaluation mode, and its config."""
    config = read_config(folder)
    for name in config.checksums if config.tokens else [WEIGHTS]:
        checked(folder, config, name)
    encoder = load_token_encoder(str(folder), config.tokens) if config.tokens else None
    linker = Linker(config, encoder)
    loaded = {name: t for name, t in linker.state_dict().items() if name.startswith(_BACKBONE)}
    try:
        linker.load_state_dict(loaded | load_file(folder / (EXTRA_WEIGHTS if loaded else WEIGHTS)))
    except RuntimeError as error:
        raise ModelError(f"{folder} is damaged: its weights do not fit its {CONFIG}") from error
    return linker.eval(), config


def _save_backbone(encoder: TokenEncoder, folder: Path) -> tuple[list[str], dict[str, Any]]:
    """Write the plain encoder but for its config. Return the files' names, and that config."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        with quietly(str(folder)):
            encoder.backbone.save_pretrained(scratch)
            encoder.tokenizer.save_pretrained(scratch)
        files = sorted(path.name for path in Path(scratch).iterdir() if path.name != CONFIG)
        for name in files:
            Path(scratch, name).replace(folder / name)
        return files, json.loads(Path(scratch, CONFIG).read_bytes())


def _export(linker: Linker, config: ModelConfig, folder: Path) -> list[str]:
    table = Describer().describe([Message("a", "b")] * 9).table
    table["vectors"] = torch.zeros(9, config.vector_width).numpy()
    inputs = pass_inputs(table, 4, describe_pairs(table, 4, 9))
    axes = {field: {1: "messages"} for field in inputs}
    axes["candidates"] = axes["pair_cues"] = {1: "children", 2: "choices"}
    for name, link_pass in linker.passes.items():
        example = {field: torch.tensor(array)[None] for field, array in inputs.items()}
        if name == "refine":
            example["pair_cues"] = torch.nn.functional.pad(example["pair_cues"], (0, N_GRAPH_CUES))
        with replacing(folder / f"{name}.onnx") as draft:
            export_onnx(link_pass, example, axes, draft)
    return [f"{name}.onnx" for name in linker.passes]
