"""Tune chat layers on labelled chat, and write them as a folder that a linker can name."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save

from unbraid.datasets import LabelledChannel, load_links
from unbraid.datasets.labelled import fingerprint, matches
from unbraid.files import write_whole
from unbraid.models.backbone import Backbone
from unbraid.models.embedders import n_cores
from unbraid.models.folder import OWN_ENCODER
from unbraid.models.transformer import CHAT_LAYERS, MEANING_WIDTH
from unbraid.nn.chat_layers import ChatLayers, ChatShape
from unbraid.settings import parse
from unbraid.trainers.encoder.matching import Matcher, MatchingObjective, ReadChat
from unbraid.trainers.encoder.packing import pack_chat_layers
from unbraid.trainers.encoder.readings import KeptReadings
from unbraid.training.checkpoint import cpu_copies
from unbraid.training.config import LoopConfig
from unbraid.training.corpus import build_corpus, select
from unbraid.training.loop import fit
from unbraid.training.run import open_run

_SHAPE, _WEIGHTS = "chat.json", "chat.safetensors"
_CONTEXT = 30


@dataclass(frozen=True, kw_only=True)
class Tuning(LoopConfig):
    """The training of chat layers. A batch has so many windows, of so many messages each."""

    epochs: float = 2.0
    learning_rate: float = 1.5e-3
    windows: int = 6
    window_length: int = 48


@dataclass(frozen=True, kw_only=True)
class EncoderRecipe:
    """A whole run.

    Attributes:
        data: By `KIND:PATH`, in which environment variables are expanded: how often its messages
            are drawn.
        hold_out: Patterns such as `*_ja_*`. Channels whose names match are scored, and not
            learned from.
    """

    data: dict[str, float]
    seed: int = 0
    shape: ChatShape = ChatShape()
    tuning: Tuning = Tuning()
    hold_out: tuple[str, ...] = ()


def tune_encoder(recipe: EncoderRecipe, output: str | os.PathLike[str]) -> None:
    """Train new chat layers into `output`/encoder. Run again on the same folder, it resumes."""
    sets = [load_links(os.path.expandvars(source), "train") for source in recipe.data]
    labels = fingerprint(channel for channels in sets for channel in channels)
    with open_run(output, recipe, labels=labels) as run:
        backbone = KeptReadings(run.state / "readings.db", threads=n_cores())
        train = [
            read_chat([c for c in channels if not matches(c, recipe.hold_out)], backbone)
            for channels in sets
        ]
        held = [c for channels in sets for c in channels if matches(c, recipe.hold_out)]
        dev = [read_chat(held, backbone)] if held else []
        torch.manual_seed(recipe.seed)
        layers = ChatLayers(recipe.shape, MEANING_WIDTH)
        weights = list(recipe.data.values())
        tune(layers, train, weights, dev, recipe.tuning, run.state / "chat", seed=recipe.seed)
        if run.leads:
            save_chat_layers(layers, run.output / OWN_ENCODER)


def read_chat(channels: Iterable[LabelledChannel], backbone: Backbone) -> ReadChat:
    """Run the backbone on the labelled messages, and on a few before them."""
    stretches = select(channels, lambda channel: channel.labelled, behind=_CONTEXT)
    corpus = build_corpus(stretches, ReadChat.FEATURES)
    lags = np.array([[min(lags, default=-1)] for lags in corpus.parent_lags()])
    threads = corpus.column(lambda channel, n: channel.threads.get(n, np.nan))
    return ReadChat.of(corpus, backbone, lags, lags >= 0, threads)


def tune(
    layers: ChatLayers,
    train: Sequence[ReadChat],
    weights: Sequence[float],
    dev: Sequence[ReadChat],
    tuning: Tuning,
    folder: Path,
    *,
    seed: int,
) -> None:
    """Train the layers in place, with checkpoints in `folder`."""
    objective = MatchingObjective(train, weights, dev, tuning.windows, tuning.window_length)
    fit(Matcher(layers, tuning.window_length), objective, tuning, folder, seed=seed)


def save_chat_layers(layers: ChatLayers, folder: Path) -> None:
    """Write the form that runs, and in half precision the weights that can be tuned further."""
    folder.mkdir(parents=True, exist_ok=True)
    halved = {name: tensor.half() for name, tensor in cpu_copies(layers.state_dict()).items()}
    write_whole(folder / _WEIGHTS, save(halved))
    write_whole(folder / _SHAPE, json.dumps(asdict(layers.shape), indent=2).encode())
    pack_chat_layers(layers, folder / CHAT_LAYERS)


def load_chat_layers(folder: Path) -> ChatLayers:
    layers = ChatLayers(parse(ChatShape, json.loads((folder / _SHAPE).read_bytes())), MEANING_WIDTH)
    layers.load_state_dict(load_file(folder / _WEIGHTS))
    return layers.eval()
