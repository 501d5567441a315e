import copy
import pickle

import pytest
import torch
import transformers
from backbones import FAMILIES, tiny_backbone

from unbraid import ModelError
from unbraid.nn import Edge, add_gift, edge_types, load_gift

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


@pytest.mark.parametrize(
    ("family", "cause"),
    [
        ("mpnet", "MPNetModel.*attention interface"),
        ("deberta-v2", "DebertaV2Model"),
        ("t5", "T5Model.*cross-attention"),
    ],
)
def test_another_kind_of_model_is_refused_by_name(family, cause):
    with torch.device("meta"):
        config = transformers.AutoConfig.for_model(family, num_hidden_layers=1)
        model = transformers.AutoModel.from_config(config)
    with pytest.raises(ModelError, match=cause):
        add_gift(model)


def test_a_missing_or_misfitting_graph_is_an_error(tmp_path):
    model = load(tmp_path)
    add_gift(model).phi.data.fill_(2)
    with pytest.warns(UserWarning, match="no graph"):
        states(model)
    with pytest.raises(ModelError, match="graph has 5 tokens, and the text 8"):
        states(model, edge_types=TYPES[:, :5, :5])
    with pytest.raises(ModelError, match="no graph"):
        states(model, owners=OWNERS)
    with pytest.raises(ModelError, match="no graph"):
        states(model.train())


def test_a_saved_model_never_loses_gift_in_silence(tmp_path):
    model = load(tmp_path / "plain")
    expected = states(model)
    add_gift(model).phi.data.fill_(-300)
    model.save_pretrained(tmp_path / "gift")
    with pytest.raises(ModelError, match="holds no GIFT model"):
        load_gift(tmp_path / "plain")
    reloaded = transformers.AutoModel.from_pretrained(tmp_path / "gift")
    with pytest.raises(ModelError, match="load_gift"):
        states(reloaded, edge_types=TYPES)
    with pytest.warns(UserWarning, match="load_gift"):
        add_gift(reloaded).load_state_dict(model.graph_weights.state_dict())
    torch.testing.assert_close(states(reloaded, edge_types=TYPES), states(model, edge_types=TYPES))
    plain = transformers.AutoModel.from_pretrained(tmp_path / "gift", attn_implementation="sdpa")
    torch.testing.assert_close(states(plain), expected)


def test_the_weights_come_back_exactly_under_another_head_and_in_bf16(tmp_path):
    model = load(tmp_path)
    add_gift(model, ablation="no-self").phi.data += torch.tensor([1e-4, 2e-4, 3e-4, 4e-4])
    model.save_pretrained(tmp_path)
    head = transformers.BertForTokenClassification
    loaded = load_gift(tmp_path, head, dtype=torch.bfloat16)
    assert loaded(**INPUTS, edge_types=TYPES).logits.dtype == torch.bfloat16
    loaded.save_pretrained(tmp_path / "again")
    for other in (loaded, load_gift(tmp_path / "again"), pickle.loads(pickle.dumps(loaded))):
        assert isinstance(other, head)
        assert torch.equal(other.graph_weights.by_layer(), model.graph_weights.by_layer())


def test_a_baseline_built_from_the_same_config_stays_plain(tmp_path):
    baseline = load(tmp_path)
    expected = states(baseline)
    add_gift(transformers.BertModel(baseline.config))
    torch.testing.assert_close(states(baseline), expected)
