"""Give a Hugging Face model attention that follows a reply graph, and train it for a step.

python examples/gift_on_bert.py [BACKBONE]
"""

import sys

import torch
import transformers

from unbraid.nn import Edge, add_gift, edge_types

name = sys.argv[1] if len(sys.argv) > 1 else "sentence-transformers/all-MiniLM-L6-v2"
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
weights = add_gift(model)

messages = ["my wifi is broken", "which printer works?", "try a restart", "still broken"]
parents = torch.tensor([[-1, -1, 0, 2]])

# [CLS] U1 [CLS] U2 ...; each token belongs to one message, and takes that message's edges.
pieces = tokenizer(messages, add_special_tokens=False).input_ids
pieces = [[tokenizer.cls_token_id, *piece] for piece in pieces]
ids = torch.tensor([[token for piece in pieces for token in piece]])
owners = torch.tensor([[number for number, piece in enumerate(pieces) for _ in piece]])

optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, weight_decay=0.0)
model(ids, edge_types=edge_types(parents, owners), labels=torch.tensor([1])).loss.backward()
optimizer.step()

for edge, value in zip(Edge, weights.by_layer()[0].tolist(), strict=True):
    print(f"first layer, {edge.name.lower()}: {value:.6f}")
