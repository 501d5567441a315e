"""Find a model folder, and check what is in it. Nothing in one is ever unpickled."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol, TypeVar

from unbraid.errors import ModelError
from unbraid.files import replacing
from unbraid.models import hub
from unbraid.models.config import FORMAT_VERSION, ModelConfig
from unbraid.settings import parse

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
EXTRA_WEIGHTS = "unbraid.safetensors"
#: The `backbone` of a model that has its sentence encoder in its own folder.
OWN_ENCODER = "./encoder"
#: The same for the linker inside a task model, which predicts its graphs.
_OWN_GRAPH_ENCODER = "./graph-encoder"
SHIPPED = ("fast", "accurate", "best")
#: The tasks that have a shipped model, each with its folder.
SHIPPED_TASKS = {
    name: Path(__file__).with_name("shipped") / "tasks" / name
    for name in ("addressee", "speaker", "selection", "parsing", "newcomer")
}

_HUB_ID = re.compile(r"[A-Za-z0-9][\w.-]*/[\w.-]+")

T = TypeVar("T")


class StoredConfig(Protocol):
    """What the configs of linkers and of task models share."""

    @property
    def task(self) -> str: ...
    @property
    def encoder(self) -> str: ...
    @property
    def backbone(self) -> str | None: ...
    @property
    def checksums(self) -> dict[str, str]: ...


def locate(model: str | os.PathLike[str]) -> Path:
    """Return the folder for a shipped linker, a path, a task's name or a hub id, in that order."""
    if isinstance(model, str) and model in SHIPPED:
        return Path(__file__).with_name("shipped") / model
    path = Path(model).expanduser()
    if path.is_dir():
        return path
    if isinstance(model, str) and model in SHIPPED_TASKS:
        return SHIPPED_TASKS[model]
    if path.exists():
        raise ModelError(f"{path} is a file, and a model is a folder")
    if isinstance(model, str) and _HUB_ID.fullmatch(model) and not path.parent.is_dir():
        return hub.fetch_folder(model, ["*.json", "*.txt", "*.safetensors", "*.onnx"])
    raise ModelError(f"no model {str(model)!r}: give {', '.join(SHIPPED)}, a folder or a hub id")


def read_config(folder: Path) -> ModelConfig:
    return read_settings(folder, ModelConfig, "links")


def read_settings(folder: Path, kind: type[T], task: str | None = None) -> T:
    """Read a model's config as the dataclass `kind`. With `task`, it must be for that task.

    A `backbone` that is inside the folder comes back as an absolute path.
    """
    fields = read_fields(folder)
    if task not in (None, found := fields.get("task")):
        raise ModelError(f"{folder} was trained for the task {found!r}, and not for {task!r}")
    for part, own in _encoder_places(fields):
        if part.get("backbone") == own:
            if not (folder / own).is_dir():
                raise ModelError(f"{folder} is damaged: its encoder folder is missing")
            part["backbone"] = str((folder / own).resolve())
    try:
        return parse(kind, fields)
    except ValueError as error:
        raise ModelError(f"{folder / CONFIG} is damaged: {error}") from error


def read_fields(folder: Path) -> dict[str, Any]:
    path = folder / CONFIG
    try:
        fields = json.loads(path.read_bytes())
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if not isinstance(version, int):
            raise ModelError(f"{folder} is not an unbraid model: {CONFIG} has no format_version")
        if version > FORMAT_VERSION:
            raise ModelError(
                f"{folder} has format version {version}, newer than the {FORMAT_VERSION} that "
                "this unbraid reads; upgrade unbraid"
            )
        # A token model shares the file with its Hugging Face encoder.
        return dict(fields.get("unbraid", fields))
    except FileNotFoundError:
        raise ModelError(f"{folder} is not a model folder: it has no {CONFIG}") from None
    except (OSError, TypeError, ValueError, RecursionError) as error:
        raise ModelError(f"{path} is damaged: {error}") from error


def keep_own_encoders(fields: dict[str, Any], folder: Path) -> None:
    """Copy into `folder` each sentence encoder that is part of a model, and update the config.

    A model then still opens once it is moved, or the one that it started from is deleted.
    """
    for part, own in _encoder_places(fields):
        source, target = Path(part["backbone"]), (folder / own).resolve()
        if source != target:
            if not (source.is_absolute() and source.name == Path(OWN_ENCODER).name):
                continue
            with replacing(target) as draft:
                shutil.copytree(source, draft)
        part["backbone"] = own


def _encoder_places(fields: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield each table of a config that names a sentence encoder, and where its own would be."""
    for part, own in ((fields, OWN_ENCODER), (fields.get("predictor"), _OWN_GRAPH_ENCODER)):
        if isinstance(part, dict) and part.get("encoder") != "token":
            yield part, own


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checked(folder: Path, config: StoredConfig, name: str) -> Path:
    """Return the path of one of the model's files, once it is known to be whole."""
    path = folder / name
    try:
        if checksum(path) != config.checksums.get(name):
            raise ModelError(f"{path} is damaged: it does not match its checksum in {CONFIG}")
    except OSError as error:
        raise ModelError(f"{folder} is damaged: cannot read {name}: {error.strerror}") from error
    return path
