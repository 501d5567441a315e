"""Move a linker to another sentence encoder."""

import logging
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from unbraid.errors import DownloadError
from unbraid.features.config import FeatureConfig
from unbraid.files import replacing
from unbraid.models.config import ModelConfig, TokenConfig
from unbraid.models.embedders import Embedder, load_embedder
from unbraid.models.folder import OWN_ENCODER
from unbraid.models.transformer import is_tuned
from unbraid.nn import Linker
from unbraid.nn.backbones import load_token_encoder
from unbraid.nn.encoder import Batch
from unbraid.trainers.growing import grow
from unbraid.training.export import export_onnx
from unbraid.training.quiet import only_errors_logged


def onnx_encoder(name: str, model_folder: Path) -> Embedder:
    """Load a sentence encoder. One with no ONNX form is converted, into the model's folder."""
    own = model_folder / OWN_ENCODER
    if not own.exists():
        try:
            return load_embedder(name)
        except DownloadError:
            _convert(name, own)
    return load_embedder(str(own))


def with_encoder(linker: Linker, config: ModelConfig, to: Embedder) -> tuple[Linker, ModelConfig]:
    """Keep all weights but those that read a sentence vector, which start again from nothing.

    The cues of fit read the parts that only tuned vectors have, so with others they are dropped.
    """
    features = replace(config.features, vector_start=0, subject_width=None)
    features = features if is_tuned(to.name) else _without_fit(features)
    changed = replace(config, backbone=to.name, vector_width=to.width, features=features)
    moved = Linker(changed)
    fresh = {name: t.clone() for name, t in moved.state_dict().items() if "from_vectors" in name}
    grow(moved, changed, linker, config)
    moved.load_state_dict(fresh, strict=False)
    return moved, changed


def _without_fit(features: FeatureConfig) -> FeatureConfig:
    def others(cues: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in cues if "fit" not in name.split("_"))

    return replace(
        features,
        pair_cues=others(features.pair_cues),
        start_cues=others(features.start_cues),
        graph_cues=others(features.graph_cues),
    )


class _States(nn.Module):
    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, batch: Batch) -> Tensor:
        return self.backbone(**batch).last_hidden_state


def _convert(name: str, folder: Path) -> None:
    # Imported late, once `unbraid.models` has turned its telemetry off.
    from onnxruntime.quantization import quantize_dynamic

    encoder = load_token_encoder(name, TokenConfig())
    logging.getLogger("unbraid").info("%s has no ONNX form, so it is being converted", name)
    example = {"input_ids": torch.arange(3, 9)[None]}
    with replacing(folder) as draft:
        (draft / "onnx").mkdir(parents=True)
        whole = draft / "onnx" / "model.onnx"
        export_onnx(_States(encoder.backbone), example, {"input_ids": {1: "tokens"}}, whole)
        with only_errors_logged():
            quantize_dynamic(whole, whole.with_stem("model_quantized"))
        whole.unlink()
        encoder.tokenizer.backend_tokenizer.save(str(draft / "tokenizer.json"))
