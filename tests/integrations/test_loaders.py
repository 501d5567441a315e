"""The DataFrame helper and the document loaders, with the libraries that they are for."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core import MockEmbedding, VectorStoreIndex
from llama_index.core.schema import MetadataMode
from writers.samples import chat, hostile, said

from unbraid import Message, write
from unbraid.integrations.langchain import ThreadLoader
from unbraid.integrations.llama_index import ThreadReader
from unbraid.integrations.pandas import to_dataframe
from unbraid.writers.passages import passages

TEXTS = ["ana: which glaze?\nbob: celadon", "cy: the studio is shut"]


@pytest.fixture
def export(tmp_path):
    messages = [
        Message("ana", "which glaze?", id="1", thread="1", meta={"permalink": "https://a.invalid"}),
        Message("", "dan joined", id="2", kind="system"),
        Message("cy", "the studio is shut", id="3", thread="3"),
        Message("bob", "celadon", id="4", reply_to="1"),
    ]
    write(messages, tmp_path / "chat.jsonl")
    return tmp_path / "chat.jsonl"


def test_ids_stay_strings_beside_nulls():
    ids = ["1710406800.000100", "1222670578863964271"]
    frame = to_dataframe([Message("a", "x", id=ids[0]), Message("b", "y", reply_to=ids[1])])
    assert (frame["id"][0], frame["reply_to"][1]) == tuple(ids)
    assert frame["id"].dtype == frame["reply_to"].dtype == frame["thread"].dtype == "string"


def test_times_are_typed_unless_they_have_no_date():
    dated = to_dataframe([said(0, "a", "x", time="2026-03-09T14:00:00+02:00"), said(1, "b", "y")])
    assert list(dated["time"].dt.hour) == [12, 14]
    assert list(to_dataframe([Message("a", "x", time="14:00")])["time"]) == ["14:00:00"]


@pytest.mark.parametrize("messages", [chat(), hostile(), []])
def test_a_frame_by_thread_has_every_field_of_the_records(messages):
    frame = to_dataframe(messages, by_thread=True)
    assert list(frame.columns) == list(next(passages(chat(), None)))
    assert list(frame["chunk_id"]) == [each["chunk_id"] for each in passages(messages, None)]
    assert pd.api.types.is_float_dtype(frame["first_response_seconds"])


def test_langchain_stores_each_thread_once_however_often_it_is_loaded(export):
    loader = ThreadLoader(export, model="fast")
    store = InMemoryVectorStore(DeterministicFakeEmbedding(size=8))
    for _ in range(2):
        store.add_documents(loader.load())
    found = store.similarity_search(TEXTS[0], k=5)
    assert [document.page_content for document in found] == TEXTS
    assert found[0].metadata["permalink"] == "https://a.invalid"
    assert {type(value) for each in found for value in each.metadata.values()} <= {str, int, float}


def test_langchain_loads_from_any_thread(export):
    loader = ThreadLoader(export, model="fast")
    assert [document.page_content for document in asyncio.run(loader.aload())] == TEXTS
    # `aload` takes whichever thread is free, and may by luck keep to one.
    documents = loader.lazy_load()
    with ThreadPoolExecutor(1) as other:
        assert [other.submit(next, documents).result(), *documents] == loader.load()


def test_the_loaders_take_the_keywords_of_reading_and_of_linking(export):
    options = {"model": "fast", "ignore_replies": True, "infer": False, "strict": True}
    assert len(ThreadLoader(export, **options).load()) == 3
    assert len(ThreadReader(**options).load_data(export)) == 3


def test_llama_index_embeds_the_text_alone_and_refreshes_nothing_unchanged(export):
    reader = ThreadReader(model="fast")
    documents = reader.load_data(export)
    assert [document.get_content(MetadataMode.EMBED) for document in documents] == TEXTS
    index = VectorStoreIndex.from_documents(documents, embed_model=MockEmbedding(embed_dim=8))
    assert index.refresh_ref_docs(reader.load_data(export)) == [False, False]
    assert {hit.text for hit in index.as_retriever().retrieve("glaze")} == set(TEXTS)
