"""A training step with GIFT, against the same backbone with eager attention.

python benchmarks/gift_step.py [BACKBONE]
"""

import statistics
import sys
import time

import torch
import transformers

from unbraid.nn import add_gift, edge_types
from unbraid.nn.backbones import DEFAULT_BACKBONE

BATCH, TOKENS, MESSAGES = 8, 230, 7


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else DEFAULT_BACKBONE
    device = "cuda" if torch.cuda.is_available() else "cpu"
    plain, gift = (
        transformers.AutoModel.from_pretrained(name, attn_implementation="eager").to(device).train()
        for _ in range(2)
    )
    add_gift(gift)
    optimizers = {
        model: torch.optim.AdamW(model.parameters(), fused=True) for model in (plain, gift)
    }
    ids = torch.randint(1_000, 20_000, (BATCH, TOKENS), device=device)
    mask = (torch.arange(TOKENS) < TOKENS - 5 * torch.arange(BATCH)[:, None]).to(device)
    owners = (torch.arange(TOKENS, device=device) * MESSAGES // TOKENS).expand(BATCH, -1)
    parents = (torch.arange(MESSAGES, device=device) // 2).expand(BATCH, -1)

    def step(model: torch.nn.Module) -> float:
        started = time.perf_counter()
        graph = {"edge_types": edge_types(parents, owners)} if model is gift else {}
        loss = model(ids, mask.long(), **graph).last_hidden_state[:, 0].square().mean()
        loss.backward()
        optimizers[model].step()
        optimizers[model].zero_grad()
        loss.item()
        return time.perf_counter() - started

    pairs = [(step(plain), step(gift)) for _ in range(8)][1:]
    eager, graph = map(statistics.median, zip(*pairs, strict=True))
    print(f"eager {eager:.2f} s, GIFT {graph:.2f} s, ratio {graph / eager:.2f}")


if __name__ == "__main__":
    main()
