"""Make a linker, write it as a model folder, and read its torch weights back."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from unbraid.chat import Message
from unbraid.features.config import FeatureConfig
from unbraid.features.history import ChannelHistory
from unbraid.features.inputs import draft_inputs, find_pairs
from unbraid.files import replacing
from unbraid.models.config import Decoding, ModelConfig, PassConfig, TokenConfig
from unbraid.models.embedders import HASHED, MINILM, load_embedder
from unbraid.models.folder import read_config
from unbraid.nn import Linker
from unbraid.nn.backbones import DEFAULT_BACKBONE, load_token_encoder
from unbraid.training.export import export_onnx
from unbraid.training.storage import load_weights, save_model, saved_token_encoder


def new_linker(
    backbone: str | None,
    *,
    draft: PassConfig,
    refine: PassConfig | None,
    tokens: TokenConfig | None,
    decoding: Decoding,
    seed: int,
    features: FeatureConfig = FeatureConfig(),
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
        features=features,
    )
    torch.manual_seed(seed)
    return Linker(config, load_token_encoder(backbone, tokens) if tokens else None), config


def save_linker(linker: Linker, config: ModelConfig, folder: Path, card: str) -> None:
    """Write the weights, the form that runs, the card, and last the config."""
    encoder = linker.cpu().eval().draft.encoder
    exported = [] if config.tokens else _export(linker, config, folder)
    save_model(linker, encoder, asdict(config), folder, card, exported)


def load_linker(folder: Path) -> tuple[Linker, ModelConfig]:
    """Return a model folder's linker, in evaluation mode, and its config."""
    config = read_config(folder)
    linker = Linker(config, saved_token_encoder(folder, config, config.tokens))
    load_weights(linker, folder, config)
    return linker.eval(), config


def _export(linker: Linker, config: ModelConfig, folder: Path) -> list[str]:
    features, children = config.features, np.arange(4, 9)
    table = ChannelHistory().describe([Message("a", "b")] * 9, features).rows
    table.vectors = np.zeros((9, config.vector_width), np.float32)
    inputs = draft_inputs(table, children, find_pairs(table, children, features)[0])._asdict()
    del inputs["tokens"]
    axes = {field: {1: "messages"} for field in inputs}
    axes["candidates"] = axes["pair_cues"] = {1: "children", 2: "choices"}
    for name, link_pass in linker.passes.items():
        example = {field: torch.tensor(array)[None] for field, array in inputs.items()}
        if name == "refine":
            room = 0, len(features.refine_cues)
            example["pair_cues"] = torch.nn.functional.pad(example["pair_cues"], room)
        with replacing(folder / f"{name}.onnx") as draft:
            export_onnx(link_pass, example, axes, draft)
    return [f"{name}.onnx" for name in linker.passes]
