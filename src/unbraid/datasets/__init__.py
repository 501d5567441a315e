"""Labelled data, named as `KIND:PATH`."""

from collections.abc import Callable
from pathlib import Path

from unbraid.datasets.chat import load_chat
from unbraid.datasets.irc import load_irc
from unbraid.datasets.labelled import SPLITS, LabelledChannel
from unbraid.datasets.molweni import load_molweni
from unbraid.errors import InputError

__all__ = ["LOADERS", "SPLITS", "LabelledChannel", "load_links"]

LOADERS: dict[str, Callable[[Path, str], list[LabelledChannel]]] = {
    "irc": load_irc,
    "molweni": load_molweni,
    "chat": load_chat,
}


def load_links(data: str, split: str) -> list[LabelledChannel]:
    """Return one split of `KIND:PATH`, which may be empty."""
    kind, _, path = data.partition(":")
    if kind not in LOADERS or not path:
        raise InputError(
            f"data must be KIND:PATH, with KIND one of {', '.join(LOADERS)}; not {data!r}"
        )
    if split not in SPLITS:
        raise InputError(f"the split must be one of {', '.join(SPLITS)}, not {split!r}")
    return LOADERS[kind](Path(path).expanduser(), split)
