"""The linker's first pass, with the heads that only pre-training uses.

As in the paper, H is the messages' states, (batch, slots, width), and Z is the reply graph,
(batch, slots, slots), whose row i has the probability of each parent of slot i.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from unbraid.nn.encoder import rows_of
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.nn.linker import LinkPass
from unbraid.nn.token_encoder import EncodedTokens
from unbraid.trainers.emvi.batches import N_RELATIONS, MatchingBatch
from unbraid.trainers.emvi.recipe import MStepConfig

N_ANCESTORS = 3


class PretrainerOutput(NamedTuple):
    """Matching logits, (batch, responses, choices), and what the other losses need."""

    matching: Tensor
    graph_logits: Tensor | None
    mlm_loss: Tensor | None


def ancestors(graph: Tensor, values: Tensor) -> list[Tensor]:
    """Return H, ZH and Z²H: for each message, its own values, its parent's and its grandparent's.

    A root's row of Z is zero, which is the paper's sink with a zero vector.
    """
    chain = [values]
    for _ in range(N_ANCESTORS - 1):
        chain.append(graph @ chain[-1])
    return chain


class ChainHead(nn.Module):
    """s = MLP([h_response; aH; aZH; aZ²H]), for each marked parent a.

    With relations it also sees how the response relates to each of those three messages, whether
    its speaker has answered the parent before, and whether its speaker was just answered.
    """

    def __init__(self, width: int, settings: MStepConfig) -> None:
        super().__init__()
        hidden, self._sibling_text = settings.head_width or width, settings.sibling_text
        self.response = nn.Linear(width, hidden) if settings.states else None
        self.chain = nn.Linear(N_ANCESTORS * width, hidden, bias=False) if settings.states else None
        n_cues = (N_ANCESTORS + 2) * N_RELATIONS + 1
        self.relations = nn.Linear(n_cues, hidden) if settings.relations else None
        self.score = nn.Linear(hidden, 1)
        self.products = nn.Linear(width, hidden, bias=False) if settings.products else None

    def forward(
        self, states: Tensor, graph: Tensor, batch: MatchingBatch, by_speaker: bool
    ) -> Tensor:
        """Return logits shaped (batch, responses, choices).

        Args:
            states, graph: H and Z.
            by_speaker: Let gradients reach Z only through who speaks, and not what they say.
        """
        for_text = graph.detach() if by_speaker else graph
        choices, parts = batch["choices"], []
        each = torch.arange(len(choices), device=choices.device)[:, None, None]
        parents, has_parent = choices.clamp(min=0), (choices >= 0)[..., None]
        if self.response and self.chain:
            chain = self.chain(torch.cat(ancestors(for_text, states), dim=-1))
            response = states[each, batch["responses"][..., None]]
            parts.append(self.response(response) + chain[each, parents] * has_parent)
            if self.products:
                parts.append(self.products(response * states[each, parents]) * has_parent)
        if self.relations:
            # Each relation as (batch, messages, responses), so that Z can multiply it.
            speaker, *text = batch["relations"].permute(3, 0, 2, 1).contiguous()
            chains = [ancestors(graph, speaker), *(ancestors(for_text, cue) for cue in text)]
            # The transpose of Z sums a relation over each message's replies.
            to_replies = (graph, *[for_text * self._sibling_text] * len(text))
            for chain, z in zip(chains, to_replies, strict=True):
                chain.append(z.transpose(1, 2) @ chain[0])
            related = [torch.stack(cues, -1).transpose(1, 2) for cues in zip(*chains, strict=True)]
            lately = (related[1] * batch["recency"][..., None]).sum(2, keepdim=True)
            responses = torch.arange(choices.shape[1], device=choices.device)[:, None]
            cues = torch.cat(related, dim=-1)[each, responses, parents] * has_parent
            extras = [lately.expand(*choices.shape, -1), has_parent.to(cues.dtype)]
            parts.append(self.relations(torch.cat([cues, *extras], dim=-1)))
        return self.score(sum(parts[1:], parts[0]).tanh()).squeeze(-1)


class Pretrainer(nn.Module):
    """Scores responses against their contexts, given a parent."""

    def __init__(self, draft: LinkPass, settings: MStepConfig, mlm_head: nn.Module | None) -> None:
        super().__init__()
        self.draft, self.mlm_head, self._late = draft, mlm_head, settings.marking == "late"
        self.linear_head = nn.Linear(draft.encoder.width, 1)
        self.chain_head = ChainHead(draft.encoder.width, settings)

    def reinitialise(self) -> None:
        """Reset the addressee embedding and the matching heads. All else is kept."""
        self.draft.encoder.reset_addressee()
        for module in (self.linear_head, *self.chain_head.modules()):
            if isinstance(module, nn.Linear):
                module.reset_parameters()

    def forward(
        self,
        batch: MatchingBatch,
        *,
        stage: int,
        tau: float | None = None,
        evidence: bool = False,
        mlm: bool = False,
    ) -> PretrainerOutput:
        """Score each response under each of its choices of parent.

        Args:
            tau: Sample Z with Gumbel noise at this temperature. If unset, Z is the plain softmax.
            evidence: Keep `graph` as Z in stage 2 too, for the gradient of who speaks next.
            mlm: Also take the MLM loss on the batch's `masks`. It needs an MLM head.
        """
        encoded = self.draft.encoder.encode(
            batch, speakers=batch["speakers"], marked=batch["marked"]
        )
        states = encoded.messages

        graph, graph_logits = batch["graph"], None
        # In bf16, the logits of rival parents would often tie.
        with torch.autocast(states.device.type, enabled=False):
            if stage == 2 and not evidence:
                graph, graph_logits = self._predict(states.float(), encoded.present, batch, tau)
            if stage == 2 or self._late:
                matching = self.chain_head(states.float(), graph, batch, evidence)
            else:
                matching = self.linear_head(encoded.summary.float())[:, :, None]
        return PretrainerOutput(matching, graph_logits, self._mlm_loss(batch) if mlm else None)

    def _predict(
        self, states: Tensor, present: Tensor, batch: MatchingBatch, tau: float | None
    ) -> tuple[Tensor, Tensor]:
        """Return Z with the predictor's rows in place of the E-step's, and their logits.

        Messages that were truncated away take no part.
        """
        slots = batch["candidates"].clamp(min=0)
        seen = present.gather(1, slots.flatten(1)).view(slots.shape) & (batch["candidates"] >= 0)
        seen = seen & seen[..., :1]
        candidates = slots.masked_fill(~seen, -1)
        logits = self.draft.predict(states, candidates, batch["pair_cues"]).float()
        rows = logits.softmax(-1) if tau is None else nn.functional.gumbel_softmax(logits, tau)
        rows = rows * (logits > IMPOSSIBLE / 2)

        size = states.shape[1]
        parents = rows.new_zeros(*slots.shape[:2], size)
        parents = parents.scatter_add(2, slots[..., 1:], rows[..., 1:])
        children = (nn.functional.one_hot(slots[..., 0], size) * seen[..., :1]).to(rows.dtype)
        kept = batch["graph"] * (1 - children.sum(1))[..., None]
        return kept + children.transpose(1, 2) @ parents, logits

    def _mlm_loss(self, batch: MatchingBatch) -> Tensor:
        """A pass of its own over the true responses, with the parent marked."""
        true = rows_of(batch, batch["label"][:, 0] == 1)
        slots = torch.arange(true["real"].shape[1], device=true["real"].device)
        marked = slots == true["choices"][:, 0, :1]
        encoded = self.draft.encoder.encode(
            {**true, "masked": true["masks"]}, speakers=true["speakers"], marked=marked
        )
        assert self.mlm_head and isinstance(encoded, EncodedTokens)
        logits = self.mlm_head(encoded.tokens[encoded.sequence.masked]).float()
        return nn.functional.cross_entropy(logits, encoded.sequence.ids[encoded.sequence.masked])
