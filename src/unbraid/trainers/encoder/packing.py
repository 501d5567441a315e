"""Write the files that `models.backbone` and `models.transformer` run."""

import shutil
from pathlib import Path

import numpy as np
from onnx import TensorProto
from transformers import BertModel

from unbraid.features.table import Array
from unbraid.models.backbone import LAYERS, MOST_TOKENS, PIECES, SCALES, WORDS
from unbraid.nn.chat_layers import EPSILON, OUTPUT_SCALE, ChatLayers
from unbraid.trainers.encoder.int8 import Int8Graph

#: Steps to try between a row's sixteen levels, in standard deviations. A third suits a Gaussian.
_STEPS = (0.29, 0.32, 0.35, 0.39, 0.45, 0.55, 0.7, 1.0)
_ROWS_AT_ONCE = 4_096


def pack_backbone(model: BertModel, pieces: Path, folder: Path, *, tap: int) -> None:
    """Write the word table in 4 bits, and the layers in int8.

    Args:
        pieces: The SentencePiece model, whose ids the encoder numbers as XLM-R does.
        tap: How many layers the token states that the chat layers read have been through.
    """
    weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    table = weights["embeddings.word_embeddings.weight"]
    centre = table.mean(0)
    blocks = range(0, len(table), _ROWS_AT_ONCE)
    parts = [_four_bits(table[first : first + _ROWS_AT_ONCE] - centre) for first in blocks]
    folder.mkdir(parents=True, exist_ok=True)
    for name, column in zip((WORDS, SCALES), zip(*parts, strict=True), strict=True):
        np.save(folder / name, np.concatenate(column))
    shutil.copyfile(pieces, folder / PIECES)

    graph = Int8Graph(weights, model.config.layer_norm_eps)
    places = weights["embeddings.position_embeddings.weight"][:MOST_TOKENS]
    offsets = places + weights["embeddings.token_type_embeddings.weight"][0] + centre
    length = graph.node("Shape", "words", start=1, end=2)
    states = graph.node("Add", "words", graph.node("Slice", offsets, np.array([0]), length))
    depths = [graph.norm(states, "embeddings.LayerNorm")]
    for depth in range(model.config.num_hidden_layers):
        heads = model.config.num_attention_heads
        depths.append(graph.layer(depths[-1], f"encoder.layer.{depth}", heads))
    outputs = {
        "last": (depths[-1], TensorProto.FLOAT),
        "states": (graph.rounded(depths[tap], np.int8(0))[0], TensorProto.INT8),
    }
    graph.save(folder / LAYERS, {"words": TensorProto.FLOAT}, outputs)


def pack_chat_layers(layers: ChatLayers, path: Path) -> None:
    """Write what `ChatLayers.forward` computes, up to the output layer, in int8."""
    weights = {name: tensor.cpu().numpy() for name, tensor in layers.state_dict().items()}
    graph = Int8Graph(weights, EPSILON)
    tokens = graph.norm(graph.node("Cast", "states", to=TensorProto.FLOAT), "norm")
    tokens = graph.linear(tokens, "narrow")
    for depth in range(layers.shape.layers):
        tokens = graph.layer(tokens, f"layers.{depth}", layers.shape.heads)
    known = [
        graph.node("Gather", tokens, np.int64(0), axis=1),
        graph.node("ReduceMax", tokens, np.array([1]), keepdims=0),
        graph.norm("meaning", "meaning_norm"),
        graph.norm("static", "static_norm"),
    ]
    tuned = graph.linear(graph.gelu(graph.node("Concat", *known, axis=1), "join"), "out")
    inputs = {"states": TensorProto.INT8, "meaning": TensorProto.FLOAT, "static": TensorProto.FLOAT}
    scaled = graph.node("Mul", tuned, np.float32(OUTPUT_SCALE))
    graph.save(path, inputs, {"tuned": (scaled, TensorProto.FLOAT)})


def _four_bits(rows: Array) -> tuple[Array, Array]:
    """Return the rows with two numbers to a byte, and the step that suits each row best."""
    spread = np.maximum(rows.std(1), 1e-4)
    steps = np.multiply.outer(np.array(_STEPS, np.float32), spread).astype(np.float16)[..., None]
    levels = np.clip(np.floor(rows / steps), -8, 7)
    best = np.square((levels + 0.5) * steps - rows).sum(-1).argmin(0), np.arange(len(rows))
    codes = (levels[best] + 8).astype(np.uint8)
    return codes[:, ::2] * 16 + codes[:, 1::2], steps[best][:, 0]
