"""A run's whole state in one safetensors file, replaced atomically."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from unbraid.errors import TrainingError
from unbraid.files import replacing

_VERSION = 1


def save_checkpoint(
    path: Path, step: int, model: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in moments.items()}
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as draft:
        draft.write_bytes(save(tensors, {"format_version": str(_VERSION), "step": str(step)}))


def load_checkpoint(path: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> int:
    """Restore the model and the optimiser, and return the number of steps done."""
    weights: dict[str, torch.Tensor] = {}
    moments: dict[int, dict[str, torch.Tensor]] = {}
    try:
        with safe_open(path, "pt") as file:
            header = file.metadata() or {}
            if int(header["format_version"]) > _VERSION:
                raise TrainingError(f"{path} is from a newer version of unbraid")
            for name in file.keys():  # noqa: SIM118 (it is no dict)
                part, _, rest = name.partition("/")
                if part == "model":
                    weights[rest] = file.get_tensor(name)
                else:
                    index, _, moment = rest.partition("/")
                    moments.setdefault(int(index), {})[moment] = file.get_tensor(name)
        model.load_state_dict(weights)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        return int(header["step"])
    except (OSError, SafetensorError, KeyError, ValueError, RuntimeError) as error:
        raise TrainingError(f"{path} is damaged; delete it to train that stage again") from error
