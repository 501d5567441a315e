import pytest
import torch
from backbones import FAMILIES, tiny_backbone

from unbraid import ModelError
from unbraid.models.config import TokenConfig
from unbraid.nn.backbones import load_mlm_head, load_token_encoder

TEXTS = ["the kernels", "try again", "works"]
SPEAKERS = torch.tensor([[70, 30, 70]])
WRITTEN = "[CLS] #speaker1#: the kernels [SEP] #speaker2#: try again [SEP] #speaker1#: works [SEP]"


def load(tmp_path, family="bert", **limits):
    return load_token_encoder(tiny_backbone(tmp_path, family), TokenConfig(**limits)).eval()


def dialogue(encoder, texts=TEXTS):
    tokens = torch.from_numpy(encoder.tokenise(texts)[0])[None]
    return {"tokens": tokens, "real": torch.ones(1, len(texts), dtype=torch.bool)}


@pytest.mark.parametrize("family", FAMILIES)
def test_unmarked_and_padded_it_equals_its_backbone_on_the_written_dialogue(tmp_path, family):
    encoder = load(tmp_path, family)
    batch = {name: torch.cat([value] * 2) for name, value in dialogue(encoder).items()}
    batch["real"][1, 2] = False
    found = encoder(batch, speakers=SPEAKERS.expand(2, 3))

    ids = encoder.tokenizer(WRITTEN, add_special_tokens=False, return_tensors="pt").input_ids
    whole, shorter = (encoder.backbone(part).last_hidden_state[0] for part in (ids, ids[:, :18]))
    spans = [whole[1:10], whole[10:18], whole[18:]]
    torch.testing.assert_close(found[0], torch.stack([span.mean(0) for span in spans]))
    torch.testing.assert_close(found[1, 1], shorter[10:].mean(0))


def test_dialogues_of_many_lengths_read_together_as_they_do_alone(tmp_path):
    encoder = load(tmp_path, layout="cls")
    encoder.use_graphs("none")
    torch.nn.init.normal_(encoder.backbone.graph_weights.phi, std=30)
    alone = [dialogue(encoder, ["try " * n, *TEXTS[1:]]) for n in (5, 1, 9, 3, 7, 2, 8, 4, 6)]
    parents = torch.tensor([[-1, 0, n % 2] for n in range(len(alone))])
    batch = {name: torch.cat([one[name] for one in alone]) for name in alone[0]}
    together = encoder.encode(batch, parents=parents)
    for n, one in enumerate(alone):
        own = encoder.encode(one, parents=parents[n : n + 1])
        torch.testing.assert_close(together.messages[n], own.messages[0])
        torch.testing.assert_close(together.summary[n], own.summary[0])


def test_the_addressee_and_the_response_segment_cover_their_spans(tmp_path):
    encoder, seen = load(tmp_path), {}
    encoder.backbone.register_forward_pre_hook(
        lambda _, __, named: seen.update(named), with_kwargs=True
    )
    batch = dialogue(encoder) | {"response": torch.tensor([[False, False, True]])}
    encoder(batch, speakers=SPEAKERS)
    unmarked = seen["inputs_embeds"]
    encoder(batch, speakers=SPEAKERS, marked=torch.tensor([[False, True, False]]))
    assert (seen["inputs_embeds"] != unmarked).any(2)[0].tolist() == [0] * 10 + [1] * 8 + [0] * 7
    assert seen["token_type_ids"][0].tolist() == [0] * 18 + [1] * 7


def test_long_dialogues_lose_their_start(tmp_path):
    encoder = load(tmp_path, max_tokens=14, message_tokens=4)
    assert encoder.encode(dialogue(encoder), speakers=SPEAKERS).present.tolist() == [[0, 1, 1]]


@pytest.mark.parametrize("family", FAMILIES)
def test_masked_tokens_reach_a_tied_head(tmp_path, family):
    encoder = load(tmp_path, family)
    masked = torch.zeros(1, 3, 65, dtype=torch.bool)
    masked[0, 1, [0, 2]] = True
    encoded = encoder.encode(dialogue(encoder) | {"masked": masked}, speakers=SPEAKERS)
    hidden = encoded.sequence.masked
    assert encoder.tokenizer.convert_ids_to_tokens(encoded.sequence.ids[hidden]) == ["##2", "again"]
    head, words = load_mlm_head(str(tmp_path), encoder), encoder.backbone.get_input_embeddings()
    assert head(encoded.tokens[hidden]).shape == (2, words.num_embeddings)
    assert any(parameter is words.weight for parameter in head.parameters())


def test_special_tokens_in_chat_stay_text(tmp_path):
    encoder = load(tmp_path)
    assert encoder.tokenizer.sep_token_id not in encoder.tokenise(["try [SEP] \ud800"])[0]


def test_a_missing_backbone_is_named(tmp_path):
    with pytest.raises(ModelError, match="cannot use the encoder"):
        load_token_encoder(str(tmp_path), TokenConfig())


@pytest.mark.parametrize(
    ("layout", "written", "owners"),
    [
        ("plain", "[CLS] the kernels [SEP] try again [SEP] works [SEP]", "-000011122"),
        ("cls", "[CLS] the kernels [CLS] try again [CLS] works [SEP]", "0000111222"),
        ("pair", "[CLS] the kernels try again [SEP] works [SEP]", "-00011122"),
    ],
)
def test_each_layout_is_the_papers(tmp_path, layout, written, owners):
    encoder = load(tmp_path, layout=layout)
    batch = dialogue(encoder) | {"response": torch.tensor([[False, False, True]])}
    sequence = encoder.encode(batch).sequence
    assert sequence.ids[0].tolist() == encoder.tokenizer.encode(written, add_special_tokens=False)
    assert "".join(str(owner)[0] for owner in sequence.owners[0].tolist()) == owners


@pytest.mark.parametrize("training", [False, True])
def test_trimming_cuts_the_longest_message_and_keeps_them_all(tmp_path, training):
    encoder = load(tmp_path, layout="cls", max_tokens=30, message_tokens=21, max_messages=4)
    batch = dialogue(encoder.train(training), ["try " * 30, "works", "again " * 14])
    sequence = encoder.encode(batch).sequence
    assert sequence.owners[sequence.offsets >= 0].bincount().tolist() == [12, 1, 12]
