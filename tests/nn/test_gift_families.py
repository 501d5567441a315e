"""Each family that the manual lists, from messages through `Trainer` to a loaded model."""

import re
from pathlib import Path

import pytest
import torch
import transformers
from chats import braided

from unbraid import InputError, Message, ModelError
from unbraid.nn import GiftCollator, add_gift, encode_dialogue, load_gift

SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
GROUPED = {"num_key_value_heads": 1, "head_dim": 8}
ENCODERS = {
    "bert": {},
    "distilbert": {"hidden_dim": 16},
    "electra": {},
    # Through so short a window, [CLS] alone would see only the first message, which has no parent.
    "modernbert": {"local_attention": 8, "classifier_pooling": "mean"},
    "roberta": {},
    "xlm-roberta": {},
}
DECODERS = {
    "gemma2": GROUPED | {"sliding_window": 8},
    "gpt2": {},
    "llama": GROUPED,
    "mistral": GROUPED | {"sliding_window": 8},
    "qwen2": GROUPED,
    "qwen3": GROUPED,
}
FAMILIES = ENCODERS | DECODERS
CHAT = [
    Message("ana", "wifi ?", id="a"),
    Message("bo", "the the the the the the [SEP]", id="b", reply_to="gone"),
    Message("cy", "the", id="c", reply_to="a"),
    Message("ana", "?", id="d", reply_to="c"),
]


@pytest.fixture
def tokenizer(backbone):
    return transformers.AutoTokenizer.from_pretrained(backbone)


def tiny(family, tokenizer):
    """Return a classifier for an encoder, and a language model for a decoder."""
    special = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    settings = SIZES | special | FAMILIES[family] | {"intermediate_size": 16}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(tokenizer), initializer_range=0.3, **settings
    )
    torch.manual_seed(0)
    if family in DECODERS:
        tokenizer.cls_token = None
        return transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    return transformers.AutoModelForSequenceClassification.from_config(config)


def examples(family, tokenizer):
    chat = braided(16)
    found = [encode_dialogue(tokenizer, chat[n : n + 3 + n % 4], last_edge=True) for n in range(10)]
    return [
        example | {"labels": example["input_ids"] if family in DECODERS else number % 2}
        for number, example in enumerate(found)
    ]


def trainer(model, folder, tokenizer, data):
    arguments = transformers.TrainingArguments(folder)
    return transformers.Trainer(model, arguments, GiftCollator(tokenizer), data)


def test_the_manual_lists_these_families():
    manual = (Path(__file__).parents[2] / "docs/gift.md").read_text("utf-8")
    assert set(re.findall(r"`([\w-]+)`", re.search(r"Tested.*?\.", manual, re.S)[0])) == {*FAMILIES}


@pytest.mark.parametrize("family", FAMILIES)
def test_trainer_moves_the_weights_and_loading_brings_them_back(family, tokenizer, tmp_path):
    model = tiny(family, tokenizer).eval()
    data = examples(family, tokenizer)
    batch = GiftCollator(tokenizer)(data)
    plain = model(batch["input_ids"], attention_mask=batch["attention_mask"]).logits
    weights = add_gift(model)
    torch.testing.assert_close(model(**batch).logits, plain, atol=1e-4, rtol=1e-4)

    run = trainer(model, tmp_path, tokenizer, data)
    run.train()
    # A decoder never sees a reply before it is written, and a classifier ends on its first token.
    assert (weights.phi[0] != 1).tolist() == [True, True, family in ENCODERS, True]
    assert (weights.phi[1] != 1).any()
    assert run.evaluate(data)["eval_loss"] > 0

    weights.phi.data *= torch.tensor([0.5, 2.0, 3.0, 1.0])
    run.save_model()
    loaded = load_gift(tmp_path)
    assert torch.equal(loaded.graph_weights.phi, weights.phi)
    torch.testing.assert_close(loaded(**batch).logits, model.eval()(**batch).logits)
    unlinked = batch | {"parents": batch["parents"] * 0 - 1}
    assert not torch.allclose(loaded(**batch).logits, loaded(**unlinked).logits, atol=1e-4)


def test_trainer_takes_edge_types_as_a_column_and_refuses_no_graph(tokenizer, tmp_path):
    model = tiny("bert", tokenizer)
    weights, example = add_gift(model), {"input_ids": [0, 9, 12], "labels": 1}
    arguments = transformers.TrainingArguments(tmp_path)
    model.gradient_checkpointing_enable()
    with pytest.raises(ModelError, match="no graph"):
        transformers.Trainer(model, arguments, train_dataset=[example]).train()
    example["edge_types"] = [[3, 2, 0], [1, 3, 0], [0, 0, 3]]
    transformers.Trainer(model, arguments, train_dataset=[example]).train()
    assert (weights.phi[0] != 1).all()


@pytest.mark.parametrize("family", ["llama", "mistral"])
def test_generated_tokens_belong_to_the_last_message(family, tokenizer):
    model, tokenizer.padding_side = tiny(family, tokenizer).eval(), "left"
    add_gift(model).phi.data *= torch.tensor([0.2, 4.0, 1.0, 2.0])
    prompts = [encode_dialogue(tokenizer, chat, last_edge=True) for chat in (CHAT, CHAT[2:])]
    options = {"min_new_tokens": 3, "max_new_tokens": 3, "return_dict_in_generate": True}
    made = model.generate(**GiftCollator(tokenizer)(prompts), output_logits=True, **options)
    for row, prompt in enumerate(prompts):
        ids = prompt["input_ids"] + made.sequences[row, -3:-1].tolist()
        owners = prompt["owners"] + prompt["owners"][-1:] * 2
        whole = {"input_ids": ids, "owners": owners, "parents": prompt["parents"]}
        expected = model(**GiftCollator(tokenizer)([whole])).logits[0, -1]
        torch.testing.assert_close(made.logits[-1][row], expected, atol=1e-4, rtol=1e-4)


def test_a_long_dialogue_keeps_every_message_and_hides_the_last_edge(tokenizer):
    example = encode_dialogue(tokenizer, CHAT, max_tokens=12, speakers=False)
    shown = " ".join(tokenizer.convert_ids_to_tokens(example["input_ids"]))
    assert shown == "[CLS] wifi ? [CLS] the the the [CLS] the [CLS] ? [SEP]"
    assert example["owners"] == [0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 3]
    assert example["parents"] == [-1, -1, 0, -1]
    whole = encode_dialogue(tokenizer, CHAT, last_edge=True)
    assert whole["parents"] == [-1, -1, 0, 2]
    assert whole["input_ids"].count(tokenizer.sep_token_id) == 1


def test_messages_that_have_no_links_or_do_not_fit_are_refused(tokenizer):
    with pytest.raises(InputError, match="no links"):
        encode_dialogue(tokenizer, [Message("ana", "hi"), Message("bo", "hello")])
    with pytest.raises(InputError, match="4 messages do not fit in 8 tokens"):
        encode_dialogue(tokenizer, CHAT, max_tokens=8)
