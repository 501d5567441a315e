import json
import socket

import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings, strategies
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from unbraid import Threader, UnbraidError
from unbraid.live.window import LiveWindow
from unbraid.service.http import create_app, listen
from unbraid.service.schemas import LiveLinked

FAST = Threader.from_pretrained("fast")
ASKED = {"speaker": "ana", "text": "<@U9> is the door code 4711?", "channel": "help", "id": 7}
WHERE = {"channel": "help", "id": "7"}


def connect(**options):
    app = create_app(FAST, FAST.live(speakers={"U9": "helper"}), **options)
    return TestClient(app, base_url="http://localhost")


@pytest.fixture
def client():
    return connect(max_body=5_000)


def texts(client, **query):
    return [m["text"] for m in client.get("/v1/context", params=query).json()["messages"]]


def test_a_message_is_pushed_retried_edited_and_deleted(client):
    first = client.post("/v1/messages", json=ASKED).json()
    assert (first["id"], first["thread"], first["is_for"]) == ("7", "7", {"U9": 1})
    assert first.keys() == LiveLinked.model_fields.keys()
    assert client.post("/v1/messages", json=first).json() == first
    client.post("/v1/messages", json=ASKED | {"id": 8, "text": "anyone?", "reply_to": 7})
    assert client.patch("/v1/messages", json=WHERE | {"text": "code?"}).json()["meta"]["edited"]
    assert texts(client, **WHERE) == ["code?", "anyone?"]
    assert texts(client, **WHERE, max_chars=4) == ["code"]
    assert [client.delete("/v1/messages", params=WHERE).status_code for _ in "12"] == [204, 404]
    assert texts(client, channel="help", id=8) == ["anyone?"]


def test_a_whole_chat_is_linked_and_not_kept(client):
    chat = [ASKED, ASKED | {"id": 8, "reply_to": 7}]
    linked = client.post("/v1/threads", json={"messages": chat}).json()["messages"]
    assert [(m["id"], m["thread"]) for m in linked] == [("7", "7"), ("8", "7")]
    assert client.get("/v1/context", params=WHERE).status_code == 404


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        (ASKED | {"text": None}, 422, "text"),
        (ASKED | {"time": "teatime"}, 422, "time"),
        (ASKED | {"time": 1e30}, 422, "time"),
        (ASKED | {"channel": ["a"]}, 422, "channel"),
        (ASKED | {"channel": "c" * 513}, 422, "channel"),
        (ASKED | {"meta": 3}, 422, "meta"),
        (ASKED | {"replyto": "6"}, 422, "replyto"),
        ([ASKED], 422, "body"),
        (ASKED | {"text": "x" * 5_000}, 413, "body"),
        (b'{"speaker": ', 400, "body"),
        (b"\xff\xfe", 400, "body"),
        (b"[" * 2_000, 400, "body"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_a_bad_request_names_its_field_and_changes_nothing(client, body, status, field):
    content = body if isinstance(body, bytes) else json.dumps(body)
    refused = client.post("/v1/messages", content=content)
    assert (refused.status_code, refused.json()["field"]) == (status, field)
    assert client.post("/v1/messages", json=ASKED | {"id": None}).json()["id"] == "0"


def test_the_field_of_a_query_or_of_one_message_is_named(client):
    assert client.get("/v1/context", params=WHERE | {"max_chars": 0}).json()["field"] == "max_chars"
    refused = client.post("/v1/threads", json={"messages": [ASKED, ASKED | {"id": []}]})
    assert refused.json()["field"] == "messages.1.id"


def test_half_an_emoji_is_no_error(client):
    body = rb'{"speaker": "ana", "text": "cut \ud83d", "meta": {"n": NaN}}'
    assert client.post("/v1/messages", content=body).json()["text"] == "cut \ufffd"


@pytest.mark.parametrize(
    ("headers", "field"),
    [
        ({"Host": "pages.example"}, "Host"),
        ({"Host": "localhost.pages.example:80"}, "Host"),
        ({"Origin": "https://pages.example"}, "Origin"),
        ({"Origin": "http://localhost:3000"}, "Origin"),
        ({"Origin": "null"}, "Origin"),
        ({"Origin": "http://localhost"}, None),
        ({"Host": "[::1]:80"}, None),
        ({"Host": "Threads.example:80"}, None),
    ],
)
def test_only_the_servers_own_names_are_allowed(headers, field):
    answer = connect(hosts=["threads.example"]).post("/v1/messages", json=ASKED, headers=headers)
    assert (answer.status_code, answer.json().get("field")) == (403 if field else 200, field)


def test_a_token_is_checked():
    client = connect(token="s3cret")
    for bearer, status in (("", 401), ("Bearer s3cre", 401), ("Bearer s3cret", 200)):
        headers = {"Authorization": bearer}
        assert client.post("/v1/messages", json=ASKED, headers=headers).status_code == status
    assert client.get("/healthz").status_code == 200


def test_only_loopback_is_opened_with_no_token(monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    for host in ("0.0.0.0", "::", "", "threads.example"):
        with pytest.raises(UnbraidError, match="UNBRAID_TOKEN"):
            listen(host, 0, None)


def test_a_failure_is_logged_without_the_chat(client, monkeypatch, caplog):
    monkeypatch.setattr(LiveWindow, "link", lambda _, entry, __, answered: int(entry.message.text))
    assert client.post("/v1/messages", json=ASKED).status_code == 500
    assert "ValueError" in caplog.text
    assert "4711" not in caplog.text


@pytest.fixture(scope="module")
def described():
    return schemathesis.openapi.from_asgi("/openapi.json", connect(hosts=["testserver"]).app)


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
@settings(
    max_examples=120, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(data=strategies.data())
def test_no_request_that_fits_or_breaks_the_schema_gets_a_5xx(described, mode, data):
    operations = [found.ok() for found in described.get_all_operations()]
    operation = data.draw(strategies.sampled_from([o for o in operations if o.path != "/healthz"]))
    case = data.draw(operation.as_strategy(generation_mode=mode))
    response = case.call_and_validate(checks=[not_a_server_error, response_schema_conformance])
    assert response.status_code != 403


def test_another_service_s_telemetry_settings_are_not_read(monkeypatch):
    monkeypatch.setenv("FASTAPI_OTEL_AUTO_CONFIGURE", "true")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "no address, so reading it is an error")
    with connect() as started:
        assert started.get("/healthz").status_code == 200
