"""The hub's client against a local server, in a process of its own, since it reads its settings on import."""

import http.server
import threading
from hashlib import sha256
from pathlib import Path

import pytest

COMMIT = "a" * 40
FOLDER = Path(__file__).parents[1] / "fixtures/format-2/gated"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        failure, requests, not_found = None, 0, "EntryNotFound"

        def do_GET(self):
            Handler.requests += 1
            file = FOLDER / self.path.split("/", 5)[-1]
            status, code = self.failure or ((200, "") if file.is_file() else (404, self.not_found))
            content = file.read_bytes() if status == 200 else b""
            self.send_response(status)
            headers = {"X-Repo-Commit": COMMIT, "ETag": sha256(content).hexdigest(), "X-Error-Code": code}
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        yield Handler
        server.shutdown()


@pytest.mark.end_to_end
def test_each_failure_is_named_at_once_and_a_cached_model_needs_no_hub(hub, command):
    hub.failure = 503, ""
    assert "cannot be reached (HTTP 503)" in command("tag", "hf:us/model", status=2).stderr
    hub.failure = 401, "GatedRepo"
    assert "Accept its terms" in command("tag", "hf:us/model", status=2).stderr
    hub.failure = None
    tagged = command("tag", "hf:us/model", stdin="Vamos a Madrid").stdout
    hub.failure, hub.requests = (503, ""), 0
    assert command("tag", f"hf:us/model@{COMMIT}", stdin="Vamos a Madrid").stdout == tagged
    assert hub.requests == 0
    assert command("tag", "hf:us/model", stdin="Vamos a Madrid").stdout == tagged
    assert hub.requests == 1


def test_a_mirror_that_gives_no_error_code_for_a_missing_file_will_do(hub, command):
    hub.not_found = ""
    assert "Madrid" in command("tag", "hf:us/model", stdin="Vamos a Madrid").stdout
