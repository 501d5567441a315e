import copy

import pytest
import torch
import transformers
from backbones import FAMILIES, tiny_backbone

from unbraid import ModelError
from unbraid.nn import Edge, add_gift, edge_types

IDS = torch.tensor([[0, 9, 12, 0, 14, 0, 20, 2], [0, 11, 0, 17, 2, 1, 1, 1]])
OWNERS = torch.tensor([[0, 0, 0, 1, 1, 2, 2, 2], [0, 0, 1, 1, 1, -1, -1, -1]])
INPUTS = {"input_ids": IDS, "attention_mask": (OWNERS >= 0).long()}
TYPES = edge_types(torch.tensor([[-1, 0, 0], [-1, 0, -1]]), OWNERS)


def load(folder, family="bert"):
    path = tiny_backbone(folder, family)
    return transformers.AutoModel.from_pretrained(path).eval()


def states(model, **extra):
    return model(**INPUTS, **extra).last_hidden_state[OWNERS >= 0]


@pytest.mark.parametrize("family", FAMILIES)
def test_neutral_gift_equals_the_backbone_on_a_padded_batch(tmp_path, family):
    model = load(tmp_path, family)
    expected = states(model)
    add_gift(model)
    torch.testing.assert_close(states(model, edge_types=TYPES), expected)
    torch.testing.assert_close(states(model), expected)


def test_gift_adds_four_weights_a_layer_and_each_one_learns():
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=30, num_hidden_layers=3, **sizes)
    model = transformers.BertForSequenceClassification(config)
    before = model.num_parameters()
    add_gift(model)
    assert model.num_parameters() - before == 12
    twin = copy.deepcopy(model)
    twin(**INPUTS, edge_types=TYPES).logits.sum().backward()
    assert twin.graph_weights.phi.grad[:2].ne(0).all()
    assert model.graph_weights.phi.grad is None


def test_a_negative_weight_changes_the_output_and_exposes_no_padding(tmp_path):
    model = load(tmp_path)
    neutral = states(model)
    add_gift(model).phi.data.fill_(-300)
    found = states(model, edge_types=TYPES)
    alone = model(IDS[1:, :5], edge_types=TYPES[1:, :5, :5]).last_hidden_state[0]
    assert not torch.allclose(found, neutral, atol=1e-5)
    torch.testing.assert_close(found[8:], alone)


def test_tokens_take_their_messages_edges():
    reply_to, replied_by, indirect, itself = TYPES[0, [3, 0, 5, 3], [0, 5, 3, 4]].tolist()
    assert (reply_to, replied_by) == (Edge.REPLY_TO, Edge.REPLIED_BY)
    assert (indirect, itself) == (Edge.INDIRECT, Edge.SELF)


@pytest.mark.parametrize(
    ("ablation", "scales"),
    [("no-reply", [2, 2, 2, 5]), ("no-direction", [2, 3, 3, 5]), ("no-self", [2, 3, 4, 2])],
)
def test_an_ablation_ties_weights(tmp_path, ablation, scales):
    weights = add_gift(load(tmp_path), ablation=ablation)
    weights.phi.data[0] = torch.tensor([2.0, 3, 4, 5])
    assert weights(0, torch.arange(4)[None, None]).flatten().tolist() == scales
    assert weights.by_layer()[0].tolist() == scales


def test_a_decoder_is_refused():
    config = transformers.GPT2Config(n_layer=1, n_embd=8, n_head=2)
    with pytest.raises(ModelError, match="BERT-like"):
        add_gift(transformers.GPT2Model(config))
