import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from csw_ner import InputError, fetch
from csw_ner.resources import catalogue

CONTENT = bytes(range(256)) * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if server.content is None:
            return self.send_error(404)
        if server.refusals:
            status, wait = server.refusals.pop(0)
            self.send_response(status)
            if wait:
                self.send_header("Retry-After", str(wait))
            return self.end_headers()
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.serves_ranges else 0
        server.requests.append((self.path, start))
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(server.content) - start))
        self.end_headers()
        self.wfile.write(server.content[start : server.cut])

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.content, server.cut, server.serves_ranges, server.requests = CONTENT, None, True, []
    server.refusals = []
    monkeypatch.setattr("csw_ner.resources.downloads._BACKOFF_SECONDS", 0)
    server.url = f"http://127.0.0.1:{server.server_port}"
    entry = {"url": server.url, "files": {"list.txt": hashlib.sha256(CONTENT).hexdigest()}}
    monkeypatch.setitem(catalogue.catalogue(), "names", entry)
    monkeypatch.setenv("CSW_NER_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_resource_is_fetched_once(server):
    with pytest.raises(InputError, match="csw-ner fetch names"):
        catalogue.locate("names")
    assert fetch("names", mirror=server.url).read_bytes() == CONTENT
    assert fetch("names") == catalogue.locate("names")
    assert server.requests == [("/names/list.txt", 0)]


@pytest.mark.parametrize(("serves_ranges", "resumed_at"), [(True, 131_072), (False, 0)])
def test_a_broken_download_resumes(server, serves_ranges, resumed_at):
    server.cut, server.serves_ranges = 131_072, serves_ranges
    with pytest.raises(InputError, match="again to resume"):
        fetch("names")
    server.cut = None
    assert fetch("names").read_bytes() == CONTENT
    assert server.requests[-1] == ("/list.txt", resumed_at)


def test_a_wrong_checksum_keeps_nothing(server, tmp_path):
    server.content = b"something else"
    with pytest.raises(InputError, match="SHA-256"):
        fetch("names")
    assert not list((tmp_path / "names").iterdir())


def test_a_missing_file_points_to_a_mirror_and_not_to_resuming(server):
    server.content = None
    with pytest.raises(InputError, match=r"404.*--mirror URL, or a folder") as refusal:
        fetch("names")
    assert "resume" not in str(refusal.value)


def test_a_rate_limit_is_waited_out_and_a_server_error_is_tried_again(server, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    server.refusals = [(429, 60), (502, None), (403, 7)]
    assert fetch("names").read_bytes() == CONTENT
    assert waits == [60, 7]


def test_a_server_that_stays_busy_is_named(server):
    server.refusals = [(503, None)] * 20
    with pytest.raises(InputError, match="busy"):
        fetch("names")
