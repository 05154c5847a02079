import json

import pytest
from fastapi.testclient import TestClient

import csw_ner
from csw_ner.integrations.server import create_app
from csw_ner.limits import MAX_REQUEST_BYTES, MAX_REQUEST_TEXTS

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client():
    with TestClient(create_app(csw_ner.load("spanglish"))) as started:
        yield started


def test_it_answers_as_the_tagger_does(client):
    texts = ["Vamos a Madrid \ud83d", "", "con Selena Gomez"]
    expected = [result.to_dict() for result in csw_ner.load("spanglish").tag(texts, explain=True)]
    answer = client.post("/tag", content=json.dumps({"texts": texts, "explain": True}), headers=JSON)
    assert answer.json() == {"results": expected}
    assert client.post("/tag", json={"text": texts[2]}).json()["entities"] == expected[2]["entities"] != []
    assert client.post("/tag", json={"text": texts[2], "min_score": 1}).json()["entities"] == []


def test_it_describes_itself(client):
    assert "PER" in client.get("/health").json()["types"]
    assert set(client.get("/openapi.json").json()["paths"]["/tag"]["post"]["responses"]) == {"200", "413", "422"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{}", "either"),
        ('{"text": "a", "texts": []}', "either"),
        ('{"txt": "a"}', "txt"),
        ('{"texts": [1]}', "texts.0"),
        ('{"text": "a", "min_score": NaN}', "min_score"),
        ('{"text": ', "JSON"),
        (json.dumps({"texts": [""] * (MAX_REQUEST_TEXTS + 1)}), "at most 1000"),
        (json.dumps({"text": "x" * 6000}), "past the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_request_gets_422_and_one_short_line(client, body, message):
    answer = client.post("/tag", content=body, headers=JSON)
    assert answer.status_code == 422
    assert message in answer.json()["detail"][:200]


def test_a_form_is_told_to_be_json(client):
    assert "Content-Type" in client.post("/tag", data={"text": "a"}).json()["detail"]


@pytest.mark.parametrize("announced", [True, False])
def test_a_large_request_gets_413(client, announced):
    body = json.dumps({"text": "a " * MAX_REQUEST_BYTES}).encode()
    answer = client.post("/tag", content=body if announced else iter([body]), headers=JSON)
    assert (answer.status_code, "1,000,000 bytes" in answer.text) == (413, True)


@pytest.mark.parametrize("body", ['{"text": "José"}'.encode("latin-1"), b"[" * 100_000])
def test_json_that_cannot_be_read_gets_422(client, body):
    assert client.post("/tag", content=body, headers={"Content-Type": "application/json"}).status_code == 422
