"""Open corpora: downloaded, checked against their checksums, and unpacked safely."""

import logging
import shutil
import sys
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from timitid.errors import TimitidError, trying
from timitid.paths import expanded
from timitid.text import log


@dataclass(frozen=True)
class Archive:
    url: str
    checksum: str
    folder: str  # where the corpus lies inside the archive
    licence: str


def _librispeech(number: int, name: str, checksum: str) -> Archive:
    return Archive(
        f"https://www.openslr.org/resources/{number}/{name}.tar.gz",
        checksum,
        f"LibriSpeech/{name}",
        "LibriSpeech, by Panayotov, Chen, Povey and Khudanpur: CC BY 4.0 "
        "(https://creativecommons.org/licenses/by/4.0/).",
    )


ARCHIVES = {
    name: _librispeech(number, name, checksum)
    for number, name, checksum in [
        (12, "dev-clean", "76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3"),
        (12, "dev-other", "12661c48e8c3fe1de2c1caa4c3e135193bfb1811584f11f569dd12645aa84365"),
        (12, "test-clean", "39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23"),
        (12, "test-other", "d09c181bba5cf717b3dee7d4d592af11a3ee3a09e08ae025c5506f6ebe961c29"),
        (31, "train-clean-5", "md5:5df7d4e78065366204ca6845bb08f490"),
    ]
} | {
    "timit-sample": Archive(
        "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/timit.zip",
        "666c6650fb054001e2e1d9aa9b1889fc46629a0081ced7049686c2a598326668",
        "timit",
        "The TIMIT sample, by the Linguistic Data Consortium (1993): CC BY-NC-SA, for "
        "non-commercial use only.",
    )
}
# What the protocols in data/ draw on, fetched together as "readers".
READER_SETS = [name for name, archive in ARCHIVES.items() if "LibriSpeech" in archive.folder]


def fetch(name: str, to: str | Path = "data") -> Path:
    """Download a corpus into the folder `to`, unless it is there already, and return its path."""
    if name not in (names := [*ARCHIVES, "readers"]):
        raise TimitidError(f"No corpus is named '{name}'. Choose from {', '.join(names)}.")
    archives = [ARCHIVES[each] for each in (READER_SETS if name == "readers" else [name])]
    to = expanded(to)
    log.info("Licence: %s", archives[0].licence)
    for archive in archives:
        if (to / archive.folder).exists():
            log.info("%s is there already, and is left as it is.", to / archive.folder)
            continue
        with trying(f"write to {to}"):
            to.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".timitid-fetch-", dir=to) as scratch:
                unpacked = _unpack(_download(archive, Path(scratch)), archive)
                _install(unpacked / archive.folder, to / archive.folder)
    corpus = to / archives[0].folder
    return corpus.parent if len(archives) > 1 else corpus


def _download(archive: Archive, scratch: Path) -> Path:
    import pooch
    import requests

    log.info("Downloading %s", archive.url)
    pooch.get_logger().setLevel(logging.WARNING)
    name, shown = archive.url.rpartition("/")[2], sys.stderr.isatty()
    downloader = pooch.HTTPDownloader(shown, chunk_size=1 << 16, timeout=60)
    try:
        return Path(pooch.retrieve(archive.url, archive.checksum, name, scratch, None, downloader))
    except requests.HTTPError as error:
        cause = f"the server answered {str(error).partition(' for url')[0]}"
    except requests.exceptions.ChunkedEncodingError:
        cause = "the connection was cut"
    except requests.RequestException as error:
        cause = f"the connection failed ({type(error).__name__})"
    except ValueError:
        cause = "what arrived does not match its checksum"
    raise TimitidError(f"Cannot download {archive.url}: {cause}. Nothing of it was kept.")


def _unpack(path: Path, archive: Archive) -> Path:
    """Neither unpacker lets a member or a link lead out of the folder."""
    folder = path.with_name("unpacked")
    log.info("Unpacking %s", path.name)
    try:
        if path.suffix == ".zip":
            shutil.unpack_archive(path, folder)
        else:
            shutil.unpack_archive(path, folder, filter="data")
    except (tarfile.TarError, zipfile.BadZipFile, shutil.ReadError) as error:
        raise TimitidError(f"Cannot unpack {archive.url}: {error}.") from error
    if not (folder / archive.folder).is_dir():
        raise TimitidError(f"{archive.url} does not hold the folder {archive.folder}.")
    return folder


def _install(corpus: Path, target: Path) -> None:
    """Move in the files beside the corpus that are new, and the corpus itself last and whole."""
    target.parent.mkdir(exist_ok=True)
    for path in corpus.parent.iterdir():
        if path.is_file() and not target.with_name(path.name).exists():
            path.rename(target.with_name(path.name))
    corpus.rename(target)
