"""Labelled data, named as `KIND:PATH`."""

from collections.abc import Callable, Iterable
from pathlib import Path

from unbraid.datasets.chat import load_chat
from unbraid.datasets.hu import load_hu
from unbraid.datasets.irc import load_irc
from unbraid.datasets.labelled import SPLITS, LabelledChannel
from unbraid.datasets.molweni import load_molweni
from unbraid.datasets.snep import load_snep
from unbraid.errors import InputError

__all__ = [
    "LOADERS",
    "SPLITS",
    "LabelledChannel",
    "is_named",
    "load",
    "load_for_training",
    "load_links",
]

LOADERS: dict[str, Callable[[Path, str], list[LabelledChannel]]] = {
    "irc": load_irc,
    "molweni": load_molweni,
    "hu": load_hu,
    "ouchi": load_hu,
    "snep": load_snep,
    "chat": load_chat,
}


def is_named(source: str) -> bool:
    """Return whether this is `KIND:PATH`, and not the name of a file."""
    return source.partition(":")[0] in LOADERS and not Path(source).exists()


def load(data: str, split: str) -> list[LabelledChannel]:
    """Return one split of `KIND:PATH`, which may be empty."""
    kind, _, path = data.partition(":")
    if kind not in LOADERS or not path:
        raise InputError(
            f"data must be KIND:PATH, with KIND one of {', '.join(LOADERS)}; not {data!r}"
        )
    if split not in SPLITS:
        raise InputError(f"the split must be one of {', '.join(SPLITS)}, not {split!r}")
    return LOADERS[kind](Path(path).expanduser(), split)


def load_links(data: str, split: str) -> list[LabelledChannel]:
    """Return those of the split's channels that have known replies or threads."""
    channels = [channel for channel in load(data, split) if channel.labelled]
    if not channels and not any(channel.labelled for channel in load(data, "all")):
        raise InputError(f"{data} has no known replies or threads to use as labels")
    return channels


def load_for_training(
    sources: Iterable[str],
) -> tuple[list[LabelledChannel], list[LabelledChannel]]:
    """Return all the sources' train splits, and their dev splits. Undivided data has no dev."""
    train, dev = [], []
    for source in sources:
        first, second = load(source, "train"), load(source, "dev")
        train += first
        dev += second if second != first else []
    return train, dev
