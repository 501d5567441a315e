import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from unbraid import InputError, OutputError
from unbraid.datasets import download

CONTENT = b'["' + b"x" * 5_000 + b'"]'


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if server.busy:
            server.busy -= 1
            self.send_response(429)
            self.send_header("Retry-After", "7")
            self.end_headers()
            return
        if len(server.requests) == server.last:
            self.send_error(404)
            return
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * server.ranges
        server.requests.append((self.path, start))
        self.send_response(206 if start else 200)
        size = len(server.content)
        self.send_header("Content-Length", str(size - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
        self.end_headers()
        self.wfile.write(server.content[start : server.cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(requests=[], content=CONTENT, cut=None, ranges=True, busy=0, last=None)
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def one_log(monkeypatch):
    log = download.Remote("data/dev/a.txt", "dev/a.txt", hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setattr(download, "remotes", lambda _: [log])


def test_molweni_comes_from_its_commit_and_only_once(server, tmp_path):
    for _ in range(2):
        download.fetch("molweni", tmp_path, mirror=server.url)
    commit = download.DATASETS["molweni"].commit
    assert server.requests[0][0] == f"/HIT-SCIR/Molweni/{commit}/MRC%28withDiscourse%29/train.json"
    assert len(server.requests) == len(list(tmp_path.rglob("*.json"))) == 6
    assert (tmp_path / "parsing/dev.json").read_bytes() == CONTENT


@pytest.mark.parametrize("ranges", [True, False])
def test_a_cut_download_resumes(server, one_log, tmp_path, monkeypatch, ranges):
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setattr("huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE", 1_000)
    server.cut, server.ranges, server.last = 2_000, ranges, 1
    with pytest.raises(InputError, match=r"404.*run again to resume"):
        download.fetch("irc", tmp_path, mirror=server.url)
    assert not (tmp_path / "dev/a.txt").exists()
    server.cut = server.last = None
    download.fetch("irc", tmp_path, mirror=server.url)
    assert [start for _, start in server.requests] == [0, 2_000 * ranges]
    assert [path.read_bytes() for path in (tmp_path / "dev").iterdir()] == [CONTENT]


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(server, one_log, tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", (waits := []).append)
    server.busy = 8
    with pytest.raises(InputError, match=r"429.*run again to resume"):
        download.fetch("irc", tmp_path, mirror=server.url)
    download.fetch("irc", tmp_path, mirror=server.url)
    assert len(waits) == 7 and min(waits) >= 7
    assert (tmp_path / "dev/a.txt").read_bytes() == CONTENT


def test_wrong_bytes_are_never_kept_and_a_changed_file_is_left_alone(server, one_log, tmp_path):
    server.content = CONTENT.replace(b"x", b"y")
    with pytest.raises(InputError, match="arrived damaged"):
        download.fetch("irc", tmp_path, mirror=server.url)
    assert not list((tmp_path / "dev").iterdir())
    (tmp_path / "dev/a.txt").write_text("mine")
    with pytest.raises(OutputError, match="not the published file"):
        download.fetch("irc", tmp_path, mirror=server.url)
    assert (tmp_path / "dev/a.txt").read_text() == "mine"


def test_a_full_disk_leaves_no_file_that_looks_whole(server, one_log, tmp_path, monkeypatch):
    def fill(address, file, **_):
        file.write(CONTENT[:10])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("huggingface_hub.file_download.http_get", fill)
    with pytest.raises(InputError, match="No space"):
        download.fetch("irc", tmp_path, mirror=server.url)
    assert [path.name for path in (tmp_path / "dev").iterdir()] == ["a.txt.partial"]


def test_other_benchmarks_say_where_to_get_them(tmp_path):
    with pytest.raises(InputError, match=r"get it from .*github\.com"):
        download.fetch("hu", tmp_path)


def test_the_irc_checksums_are_those_of_the_corpus(public_data):
    remotes = download.remotes("irc")
    assert len(remotes) == 2 * (153 + 10 + 10)
    assert all(download._is_whole(public_data / "irc" / r.target, r.checksum) for r in remotes)
