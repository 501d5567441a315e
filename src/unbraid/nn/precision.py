"""Mixed precision for the layers that cost the most, and for no others.

bf16 keeps 8 bits of a number, so the logits of rival parents would often tie in it. A model
therefore runs in fp32 but for the parts that it wraps in `lowered`.
"""

from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import Any

import torch

_device_type: ContextVar[str | None] = ContextVar("device_type", default=None)


class MixedPrecision:
    """A context in which `lowered` means bf16. It may be entered again once it has been left."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def __enter__(self) -> None:
        self._before = _device_type.set(self._device.type)

    def __exit__(self, *error: object) -> None:
        _device_type.reset(self._before)


def lowered() -> AbstractContextManager[Any]:
    """Return a context for layers that may run in bf16. Call `float()` on what they give."""
    if not (device_type := _device_type.get()):
        return nullcontext()
    # With cached casts, a layer that runs twice would add up its gradients in bf16.
    return torch.autocast(device_type, torch.bfloat16, cache_enabled=False)
