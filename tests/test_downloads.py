import hashlib
import io
import logging
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from recordings import touch

from timitid.corpora import downloads
from timitid.corpora.downloads import fetch
from timitid.corpora.reading import read_corpus
from timitid.errors import TimitidError

CLIP = "LibriSpeech/dev-clean/84/12/84-12-0000.flac"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content, missing = self.server.files.get(self.path, (b"", 0))
        self.send_response(200 if content else 404)
        self.send_header("Content-Length", str(len(content) + missing))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    """Point every archive at a server on loopback, and return a function that stocks it."""
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.files = {}
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, archive in downloads.ARCHIVES.items():
        url = f"http://127.0.0.1:{server.server_port}/{Path(archive.url).name}"
        monkeypatch.setitem(downloads.ARCHIVES, name, replace(archive, url=url))

    def serve(name, content, missing=0, checksum=None):
        archive = downloads.ARCHIVES[name]
        server.files[f"/{Path(archive.url).name}"] = content, missing
        checksum = checksum or hashlib.sha256(content).hexdigest()
        downloads.ARCHIVES[name] = replace(archive, checksum=checksum)

    yield serve
    server.shutdown()
    server.server_close()


def tar(*names, link=""):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name in names:
            member = tarfile.TarInfo(name)
            if link:
                member.type, member.linkname = tarfile.SYMTYPE, link
            archive.addfile(member, io.BytesIO())
    return content.getvalue()


def files(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def test_a_corpus_is_fetched_once_with_its_licence_and_replaces_nothing(serve, tmp_path, caplog):
    caplog.set_level(logging.INFO, "timitid")
    touch(tmp_path, "LibriSpeech/README.TXT", text="mine")
    serve("dev-clean", tar(CLIP, "LibriSpeech/README.TXT", "LibriSpeech/SPEAKERS.TXT"))
    assert fetch("dev-clean", tmp_path) == tmp_path / "LibriSpeech/dev-clean"
    assert files(tmp_path) == ["LibriSpeech/README.TXT", "LibriSpeech/SPEAKERS.TXT", CLIP]
    assert (tmp_path / "LibriSpeech/README.TXT").read_text() == "mine"
    assert "CC BY 4.0" in caplog.text
    serve("dev-clean", b"")
    assert fetch("dev-clean", tmp_path) == tmp_path / "LibriSpeech/dev-clean"


def test_the_timit_sample_is_a_zip(serve, tmp_path):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("timit/dr1-fvmh0/sa1.wav", "x")
        archive.writestr("../../outside.txt", "x")
    serve("timit-sample", content.getvalue())
    assert read_corpus(fetch("timit-sample", tmp_path / "data")).layout == "timit"
    assert files(tmp_path) == ["data/timit/dr1-fvmh0/sa1.wav"]


def test_the_reader_lists_find_their_files_after_a_default_fetch(serve, tmp_path, monkeypatch):
    text = (Path(__file__).parents[1] / "data/readers-cross-session.csv").read_text()
    touch(tmp_path, "data/list.csv", text=text)
    paths = [line.split(",")[0] for line in text.splitlines()[1:]]
    for name in downloads.READER_SETS:
        serve(name, tar(*(path for path in paths if f"/{name}/" in path)))
    monkeypatch.chdir(tmp_path)
    assert fetch("readers") == Path("data/LibriSpeech")
    assert read_corpus("data/list.csv").table["problem"].tolist() == [""] * 980


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (tar(CLIP), {"missing": 1000}, "connection was cut"),
        (tar(CLIP), {"checksum": "md5:" + "0" * 32}, "does not match its checksum"),
        (b"", {}, "404"),
        (b"<html>", {}, "Cannot unpack"),
        (tar("other.txt"), {}, "does not hold"),
        (tar(CLIP, "../../outside.txt"), {}, "Cannot unpack"),
        (tar(CLIP, link="../../../../../../outside.txt"), {}, "Cannot unpack"),
    ],
    ids=["cut", "checksum", "missing", "garbage", "other", "escape", "link"],
)
def test_a_failed_download_is_explained_and_leaves_nothing(
    serve, tmp_path, content, options, message
):
    serve("dev-clean", content, **options)
    with pytest.raises(TimitidError, match=message):
        fetch("dev-clean", tmp_path / "data")
    assert list(tmp_path.rglob("*")) == [tmp_path / "data"]


def test_an_unknown_name_lists_the_known_ones(tmp_path):
    with pytest.raises(TimitidError, match=r"dev-clean.*timit-sample, readers"):
        fetch("timit", tmp_path)
