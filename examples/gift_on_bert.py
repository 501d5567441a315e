"""Train a Hugging Face model with GIFT on an export, whose replies unbraid predicts.

    python examples/gift_on_bert.py examples/chat.log my-model [--backbone NAME]

The task needs no labels: given six messages, does the last speaker also write the next one?
"""

import argparse
from collections import defaultdict

import torch
import transformers

import unbraid
from unbraid.nn import Edge, GiftCollator, add_gift, encode_dialogue, load_gift

parser = argparse.ArgumentParser()
parser.add_argument("export")
parser.add_argument("output")
parser.add_argument("--backbone", default="sentence-transformers/all-MiniLM-L6-v2")
parser.add_argument("--model", help="The linker that predicts the replies.")
arguments = parser.parse_args()

# With no lookahead, a link cannot give away the message that is to be predicted.
threader, channels = unbraid.Threader.from_pretrained(arguments.model), defaultdict(list)
for message in threader.link(unbraid.read(arguments.export), lookahead=0, skip="system"):
    if message.kind == "message":
        channels[message.channel].append(message)

tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.backbone)
examples = [
    encode_dialogue(tokenizer, chat[end - 6 : end], max_tokens=128, last_edge=True)
    | {"labels": int(chat[end].speaker_id == chat[end - 1].speaker_id)}
    for chat in channels.values()
    for end in range(6, len(chat))
]

model = transformers.AutoModelForSequenceClassification.from_pretrained(arguments.backbone)
weights = add_gift(model)
# At the backbone's learning rate, GIFT's weights would barely move in a short run.
others = [parameter for parameter in model.parameters() if parameter is not weights.phi]
groups = [{"params": others}, {"params": [weights.phi], "lr": 0.02}]
trainer = transformers.Trainer(
    model,
    transformers.TrainingArguments(arguments.output, num_train_epochs=1, save_strategy="no"),
    data_collator=GiftCollator(tokenizer),
    train_dataset=examples,
    optimizers=(torch.optim.AdamW(groups, lr=5e-5, weight_decay=0.0), None),
)
trainer.train()
trainer.save_model()

first_layer = load_gift(arguments.output).graph_weights.by_layer()[0]
for edge, value in zip(Edge, first_layer.tolist(), strict=True):
    print(f"first layer, {edge.name.lower()}: {value:.4f}")
