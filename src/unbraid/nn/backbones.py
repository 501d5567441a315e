"""Hugging Face encoders: loading them and their MLM heads, and saving them."""

import json
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from unbraid.errors import DownloadError, ModelError
from unbraid.models import hub
from unbraid.models.config import TokenConfig
from unbraid.models.folder import CONFIG
from unbraid.nn.encoder import Encoder
from unbraid.nn.gift_plugin import CONFIG_KEYS
from unbraid.nn.precision import lowered
from unbraid.nn.token_encoder import TokenEncoder

DEFAULT_BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"

# Safetensors only: nothing is ever unpickled.
_OPTIONS: dict[str, Any] = {"use_safetensors": True, "dtype": torch.float32}

logger = logging.getLogger("unbraid")


def attention_kernel() -> str:
    """Return the `attn_implementation` to ask for."""
    # On a CPU in bf16, the fused kernel's backward pass takes longer than the rest of the layer.
    return "sdpa" if torch.cuda.is_available() else "eager"


def load_token_encoder(name: str, config: TokenConfig) -> TokenEncoder:
    """Load a BERT, ELECTRA, RoBERTa or MiniLM encoder by hub id or folder."""
    with _quietly(name):
        backbone, tokenizer = hub.load(_backbone_and_tokenizer, name)
    if None in (tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.mask_token_id):
        raise ModelError(f"{name} is no BERT-like encoder: it lacks [CLS], [SEP] or [MASK]")
    return TokenEncoder(backbone, tokenizer, config)


def check_pooler(name: str, encoder: Encoder, reader: str) -> None:
    """Warn if the pooler behind `Encoded.summary` is untrained. `reader` is what will read that.

    A pooler starts with a bias of zero, and some files hold one that no loss ever reached.
    """
    pooler = getattr(getattr(encoder, "backbone", None), "pooler", None)
    if pooler is not None and not pooler.dense.bias.any():
        logger.warning("%s has no trained pooler, so %s may stay at chance for long", name, reader)


def load_mlm_head(name: str, encoder: Encoder) -> nn.Module | None:
    """Return the backbone's own MLM head, or a new one, tied to the encoder's word embeddings.

    An encoder that reads no tokens has none.
    """
    if not isinstance(encoder, TokenEncoder):
        return None
    loader = partial(transformers.AutoModelForMaskedLM.from_pretrained, **_OPTIONS)
    with _quietly(name):
        whole, found = hub.load(partial(loader, output_loading_info=True), name)
    if any(not key.startswith(f"{whole.base_model_prefix}.") for key in found["missing_keys"]):
        logger.warning("%s has no MLM head, so MLM starts with an untrained one", name)
    whole.get_output_embeddings().weight = encoder.backbone.get_input_embeddings().weight
    return _MlmHead(*(part for part in whole.children() if part is not whole.base_model))


def load_span_reader(folder: Path) -> tuple[Any, Any]:
    """Return a model for extractive question answering, and its tokenizer."""
    with _quietly(str(folder)):
        reader = transformers.AutoModelForQuestionAnswering.from_pretrained(folder, **_OPTIONS)
        return reader, transformers.AutoTokenizer.from_pretrained(folder)


def save_backbone(encoder: Encoder, folder: Path) -> tuple[list[str], dict[str, Any]]:
    """Write the encoder's Hugging Face backbone, if it has one, but for its config.

    Returns:
        The names of the files, and that config.
    """
    if not isinstance(encoder, TokenEncoder):
        return [], {}
    weights = {n: t for n, t in encoder.backbone.state_dict().items() if "graph_weights" not in n}
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        with _quietly(str(folder)):
            encoder.backbone.save_pretrained(scratch, state_dict=weights)
            encoder.tokenizer.save_pretrained(scratch)
        files = sorted(path.name for path in Path(scratch).iterdir() if path.name != CONFIG)
        for name in files:
            Path(scratch, name).replace(folder / name)
        config = json.loads(Path(scratch, CONFIG).read_bytes())
    return files, {key: value for key, value in config.items() if key not in CONFIG_KEYS}


class _MlmHead(nn.Sequential):
    def forward(self, states: Tensor) -> Tensor:
        with lowered():
            for part in self:
                states = part(states)
        return states.float()


def _backbone_and_tokenizer(name: str, **source: Any) -> tuple[Any, Any]:
    backbone = transformers.AutoModel.from_pretrained(
        name, attn_implementation=attention_kernel(), **_OPTIONS, **source
    )
    return backbone, transformers.AutoTokenizer.from_pretrained(name, **source)


@contextmanager
def _quietly(name: str) -> Iterator[None]:
    """Hide the library's reports and bars while it reads or writes, and shorten its errors."""
    log: Any = transformers.logging
    level, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    except DownloadError:
        raise
    except Exception as error:  # Hub, file and format errors share no base class.
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise ModelError(f"cannot use the encoder {name}: {cause}") from error
    finally:
        log.set_verbosity(level)
        if bars:
            log.enable_progress_bar()
