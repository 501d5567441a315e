"""The errors that unbraid raises on purpose. Each message names its cause in one sentence."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial


class UnbraidError(Exception):
    """A failure that the user can act on. The command prints it with no traceback."""


class InputError(UnbraidError):
    """Chat, a data set or saved state cannot be read."""


class OutputError(UnbraidError):
    """A result cannot be written."""


class ModelError(UnbraidError):
    """A model is missing, damaged or from a newer format version."""


class DownloadError(ModelError):
    """A model's files could not be fetched from the model hub."""


class TrainingError(UnbraidError):
    """A recipe is wrong, or a run cannot start or go on."""


@contextmanager
def needs_extra(user: str, extra: str) -> Iterator[None]:
    """Turn a missing library into advice. `user` is what needs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UnbraidError(
            f"{user} needs the {extra} extra ({error.name} is missing): "
            f"run pip install '.[{extra}]' in a clone of unbraid"
        ) from error


train_extra = partial(needs_extra, extra="train")
