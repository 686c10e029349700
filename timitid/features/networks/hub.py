"""Networks from the Hugging Face Hub, which keeps them in its own cache."""

import hashlib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from timitid.errors import NetworkError
from timitid.paths import expanded
from timitid.text import log

_SECONDS = 5  # to wait for the hub's first answer
_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/(.+\.onnx)(?:@([\w.-]+))?")


class Published(NamedTuple):
    repository: str
    file: str
    revision: str
    sha256: str = ""
    credit: str = ""


KNOWN = {
    "campplus": Published(
        "csukuangfj/speaker-embedding-models",
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
        "CAM++, by Alibaba's 3D-Speaker project (28 MB; licence: Apache-2.0)",
    )
}


def is_named(name: str) -> bool:
    """Whether it is a known name or OWNER/REPOSITORY/FILE.onnx[@REVISION], and no local path."""
    return name in KNOWN or bool(_FILE.fullmatch(name) and not expanded(name).parent.is_dir())


@cache
def fetch(name: str) -> Path:
    """The file, which is downloaded unless it is in the cache."""
    import huggingface_hub as hub

    repository, file, revision, sha256, credit = KNOWN.get(name) or Published(
        *_FILE.findall(name)[0]
    )
    revision = revision or "main"
    url = hub.hf_hub_url(repository, file, revision=revision)
    advice = f"Download {url} and name it with --set network=FILE, or in TIMITID_NETWORK."
    if not isinstance(path := hub.try_to_load_from_cache(repository, file, revision=revision), str):
        check_reachable(url, advice)
        log.warning("Downloading %s, once.", credit or url)
        try:
            path = hub.hf_hub_download(repository, file, revision=revision)
        except Exception as error:  # the hub's errors have no common root
            cause = getattr(error, "strerror", None) or "the download failed"
            place = hub.constants.HF_HUB_CACHE
            raise NetworkError(f"Cannot put the network in {place}: {cause}. {advice}") from error
    if sha256 not in ("", hashlib.sha256(Path(path).read_bytes()).hexdigest()):
        raise NetworkError(f"{Path(path).resolve()} does not match its digest: delete it.")
    return Path(path)


def check_reachable(url: str, advice: str) -> None:
    """A download would try again for a minute or more before it gave up."""
    import huggingface_hub as hub

    try:
        hub.get_hf_file_metadata(url, timeout=_SECONDS)
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"the hub answered {status}" if status else "there is no connection to the hub"
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename} cannot be read"
        raise NetworkError(f"The network cannot be downloaded: {cause}. {advice}") from error
