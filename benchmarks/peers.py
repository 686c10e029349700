"""timitid beside its peers, on one thread. The slowest peers, and we with them, take a share."""

import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from itertools import batched, islice
from pathlib import Path

import faiss
import glue
import kaldi_native_fbank
import numpy as np
import onnxruntime
import pandas as pd
import pysptk
from harness import Readers, Row, command, main, race
from hmmlearn import _hmmc
from hmmlearn.hmm import GaussianHMM
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import timitid
from timitid.models.base import Parameters
from timitid.models.speech import Speech
from timitid.pipeline.trained import Trained

Rows = Iterator[Row]


def row(job: str, peer: str, seconds: list[float], target: float, check: str) -> Row:
    ratio = seconds[1] / seconds[0]
    verdict = f"{target:.3g}×" + ("" if ratio >= target else " MISSED")
    return job, peer, *seconds, f"{ratio:.{3 if ratio < 100 else 4}g}×", verdict, check


def agreement(ours: object, theirs: object, tolerance: float) -> str:
    difference = np.abs(np.subtract(ours, theirs)).max()
    assert_allclose(ours, theirs, rtol=0, atol=tolerance)
    return f"differ by {difference:.0e} at most"


def mfcc(readers: Readers) -> Rows:
    features, clips = timitid.FEATURES["mfcc"](), readers.samples(16000)
    seconds, (ours, theirs) = race(
        lambda: [features.extract(clip) for clip in clips], lambda: glue.mfccs(clips, 16000, 24)
    )
    kept = [vectors[own.positions] for own, vectors in zip(ours, theirs, strict=True)]
    differences = np.abs(np.vstack([own.vectors for own in ours]) - np.vstack(kept)).max(axis=1)
    # The two floor an empty band differently, which shows in a few frames beside digital silence.
    yield row(
        "MFCC",
        "SciPy's FFT and NumPy",
        seconds,
        3,
        "99.9% " + agreement(np.quantile(differences, 0.999), 0, 0.01),
    )


def lsf(readers: Readers) -> Rows:
    features, clips = timitid.FEATURES["lsf"](rate=8000), readers.samples(8000)[::12]
    window, hop, emphasis = features.framing

    def peer(clip: np.ndarray) -> np.ndarray:
        emphasised = np.r_[clip[0], clip[1:] - emphasis * clip[:-1]].astype(float) * 32768
        frames = np.lib.stride_tricks.sliding_window_view(emphasised, len(window))[::hop] * window
        energies = np.einsum("ij,ij->i", frames, frames)
        audible = frames[energies > 1e-11 * energies.max()]
        return pysptk.lpc2lsp(pysptk.lpc(audible, 10), otype=0)[:, 1:]

    seconds, (ours, theirs) = race(
        lambda: [features.extract(clip).vectors for clip in clips], lambda: list(map(peer, clips))
    )
    differences = np.abs(np.vstack(ours) - np.vstack(theirs)).max(axis=1)
    check = "99.9% " + agreement(np.quantile(differences, 0.999), 0, 0.005)
    yield row("LPC and LSF, a twelfth of the clips", "pysptk", seconds, 2, check)
    seconds, (_, found) = race(
        lambda: [features.extract(clip) for clip in clips],
        lambda: [
            _lsfs(np.vstack([glue.frames(c, 8000) for c in some]) * window)
            for some in batched(clips, 4, strict=False)
        ],
    )
    every = np.vstack([features.analyse(clip, {})[0] for clip in clips])
    check = "99% " + agreement(
        np.nanquantile(np.abs(every - np.vstack(found)).max(1), 0.99), 0, 0.005
    )
    yield row("The same", "NumPy, in batches", seconds, 2, check)


def _lsfs(frames: np.ndarray, order: int = 10) -> np.ndarray:
    """Levinson on all frames at once, and roots from a grid: several times as fast as `eigvals`."""
    r = np.array(
        [np.einsum("ij,ij->i", frames[:, n:], frames[:, : -n or None]) for n in range(order + 1)],
        float,
    )
    a, error = np.eye(order + 2, 1).repeat(len(frames), 1), r[0] + 1e-30
    for m in range(1, order + 1):
        reflection = -np.einsum("in,in->n", a[:m], r[m:0:-1]) / error
        a[: m + 1] += reflection * a[m::-1]
        error *= 1 - reflection**2
    grid, found = np.linspace(1e-3, np.pi - 1e-3, 256), np.full((len(frames), order), np.nan)
    phases = np.outer((order + 1) / 2 - np.arange(order + 2), grid).astype("f4")
    for first, basis in enumerate((np.cos(phases), np.sin(phases))):
        values = a.T.astype("f4") @ basis
        rows, places = np.divmod(np.flatnonzero(np.diff(values > 0)), len(grid) - 1)
        low, high = values[rows, places], values[rows, places + 1]
        rank = np.minimum(np.arange(len(rows)) - rows.searchsorted(rows), order // 2 - 1)
        found[rows, first + 2 * rank] = grid[places] + low / (low - high) * (grid[1] - grid[0])
    return found


def vq(readers: Readers) -> Rows:
    train, test = readers.vectors(8000)
    speakers, features = [np.vstack(own) for own in train.values()], timitid.FEATURES["mfcc"]()
    models = [timitid.MODELS["vq"](size=size) for size in glue.SIZES]

    def fit_all() -> list[list[np.ndarray]]:
        speeches = map(Speech.join, train.values())
        return [[model.fit_label(speech)["codewords"] for model in models] for speech in speeches]

    seconds, books = race(
        fit_all, lambda: [[glue.codebook(x, n) for n in glue.SIZES] for x in speakers]
    )
    ours, theirs = (
        np.mean(
            [
                [cdist(x, b, "sqeuclidean").min(1).mean() for b in own]
                for x, own in zip(speakers, each, strict=True)
            ],
            0,
        )
        for each in books
    )
    excess = 100 * (ours / theirs - 1)
    assert excess.max() < 2
    check = f"our distortion is {excess.min():+.1f} to {excess.max():+.1f}%"
    yield row("Codebooks of 16 to 256", "faiss `Kmeans`", seconds, 5, check)

    stacks = [np.array(same) for same in zip(*books[0], strict=True)]

    def score(index: int) -> np.ndarray:
        return models[index].scorer(Parameters({"codewords": stacks[index]}), features)(test).T

    seconds, scores = race(
        lambda: [-score(index) for index in range(len(models))],
        lambda: [[glue.mean_distances(b, test.vectors, test.offsets) for b in s] for s in stacks],
    )
    yield row("VQ scoring, all five", "faiss `IndexFlatL2`", seconds, 4, agreement(*scores, 1e-3))

    square, out = np.ones((2, 2048, 2048), np.float32)
    (mine, product), _ = race(
        lambda: score(4), lambda: np.matmul(square, square, out=out), rounds=7
    )
    work, rate = 2 * stacks[4].size * len(test.vectors), 2 * 2048**3 / product
    check = f"{work / mine / 1e9:.0f} and {rate / 1e9:.0f} GFLOP/s"
    yield row("VQ scoring at 256", "`sgemm` at its best rate", [mine, work / rate], 0.7, check)


def gmm(readers: Readers) -> Rows:
    train, test = readers.vectors(16000)
    speakers, settings = (
        [np.vstack(own) for own in train.values()],
        {"covariance_type": "diag", "random_state": 0},
    )
    seconds, (ours, theirs) = race(
        lambda: timitid.fit(train, "gmm", size=32, jobs=1),
        lambda: [GaussianMixture(32, **settings).fit(x) for x in speakers],
    )
    own = np.diag(ours.score(speakers)).mean()
    other = np.mean([peer.score(x) for peer, x in zip(theirs, speakers, strict=True)])
    assert own > other - 0.005 * abs(other)
    yield row(
        "GMM of 32, training",
        "scikit-learn",
        seconds,
        10,
        f"log likelihoods {own:.3f} and {other:.3f}",
    )

    for peer, label in zip(theirs, ours.labels, strict=True):
        mine = ours.of_label(label)
        peer.weights_, peer.means_ = mine["weights"], mine["means"]
        peer.precisions_cholesky_ = mine["variances"] ** -0.5

    def peer_scores(peer: GaussianMixture) -> np.ndarray:
        return np.add.reduceat(peer.score_samples(test.vectors), test.offsets[:-1]) / test.lengths

    seconds, scores = race(lambda: ours.score(test).T, lambda: list(map(peer_scores, theirs)))
    yield row("GMM of 32, scoring", "scikit-learn", seconds, 15, agreement(*scores, 1e-2))


def shmm(readers: Readers) -> Rows:
    train, test = readers.vectors(16000)
    some = dict(islice(train.items(), 0, None, 6))

    def peer_fit() -> None:
        for own in some.values():
            peer = GaussianHMM(24, "diag", n_iter=10, random_state=0, implementation="scaling")
            peer.fit(np.vstack(own), list(map(len, own)))

    seconds, _ = race(lambda: timitid.fit(some, "shmm1", size=8, jobs=1), peer_fit)
    job = "SHMM1, K = 8, training with its SEG, a sixth of the labels"
    yield row(job, 'hmmlearn `GaussianHMM`, `"scaling"`', seconds, 35, "the models differ")

    trials = Speech.join(list(test)[::6])
    for name in "shmm1", "shmm2":
        ours = timitid.fit(train, name, size=8)
        seconds, scores = race(
            lambda ours=ours: ours.score(trials).T,
            lambda ours=ours: [_by_hmmlearn(ours, label, trials) for label in ours.labels],
        )
        job = f"{name.upper()}, K = 8, scoring {len(trials)} trials"
        yield row(
            job, "hmmlearn's Viterbi, on a batch of emissions", seconds, 2, agreement(*scores, 1e-2)
        )


def _by_hmmlearn(trained: Trained, label: str, trials: Speech) -> list[float]:
    """Its `decode` spends most of its time on checks and on emissions, a state at a time."""
    own = trained.of_label(label)
    matrix = block_diag(*own["transitions"][..., :-1]).astype(float)
    matrix[2::3, ::3] += own["transitions"][:, -1, -1:] * own["bigram"]
    means, variances = (own[n].reshape(24, -1, 12).swapaxes(0, 1) for n in ("means", "variances"))
    constants = (
        np.log(own["weights"].reshape(24, -1).T)
        - (means**2 / variances + np.log(2 * np.pi * variances)).sum(axis=2) / 2
    )
    terms = np.concatenate([means / variances, -0.5 / variances], axis=2).mT
    logs = np.hstack([trials.vectors, trials.vectors**2]) @ terms + constants[:, None]
    emissions = (
        logs[0] if len(logs) == 1 else logs.max(0) + np.log1p(np.exp(-abs(logs[0] - logs[1])))
    )
    utterances, start = Speech(emissions.astype(float), trials.offsets), np.full(24, 1 / 24)
    return [_hmmc.viterbi(start, matrix, each)[0] / len(each) for each in utterances]


def seg(readers: Readers) -> Rows:
    train, test = readers.vectors(16000)
    ours = timitid.fit(train, "seg", size=8)
    terms = np.ones((ours.parameters["means"][..., 0].size, 25), np.float32)
    frames = np.hstack([test.vectors, test.vectors**2, np.ones_like(test.vectors[:, :1])])

    def products(rows: int, columns: int) -> None:
        out = np.empty((rows, columns), np.float32)
        parts = [terms[n : n + columns].T.copy() for n in range(0, len(terms), columns)]
        for first in range(0, len(frames), rows):
            block = frames[first : first + rows]
            for part in parts:
                np.matmul(block, part, out=out[: len(block), : part.shape[1]])

    shapes = [(32, 4560), (128, 1520), (512, 240), (2048, 40), (1024, 4560)]
    (mine, *theirs), _ = race(lambda: ours.score(test), *(lambda s=s: products(*s) for s in shapes))
    check = f"{mine / min(theirs):.2f} times its time, in its best blocking"
    yield row(
        "SEG, K = 8, scoring", "`sgemm` on its Gaussians alone", [mine, min(theirs)], 1 / 3, check
    )


def whole(readers: Readers) -> Rows:
    def run(*arguments: object) -> pd.DataFrame:
        with tempfile.TemporaryDirectory() as out:
            command("-m", "timitid", *arguments, readers.manifest, "--jobs", 1, "--out", out)
            return pd.read_csv(f"{out}/results.csv")

    (five, every, script), (results, _, printed) = race(
        lambda: run("sweep", "--model", "vq", "--set", "rate=8000"),
        lambda: run("reproduce"),
        lambda: command(glue.__file__, readers.manifest),
        rounds=5,
    )
    check = f"{results['correct'].sum():,} and {sum(map(int, printed.split()[1::2])):,} right"
    yield row("Files to report, five VQ cells", "`benchmarks/glue.py`", [five, script], 3, check)
    yield row("Files to report, all 21 cells", "the same, doing its five", [every, script], 1.2, "")


def network(readers: Readers) -> Rows:
    ours, clips = timitid.FEATURES["embedding"]().open(), readers.samples(16000)[::30]
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80

    def kaldi(clip: list[float]) -> np.ndarray:
        (bank := kaldi_native_fbank.OnlineFbank(options)).accept_waveform(16000, clip)
        return np.array([bank.get_frame(n) for n in range(bank.num_frames_ready)])

    lists = [clip.tolist() for clip in clips]  # which it takes fastest
    seconds, bands = race(
        lambda: [ours.filterbank(c)[0] for c in clips], lambda: list(map(kaldi, lists))
    )
    yield row("The network's filterbank", "kaldi-native-fbank", seconds, 5, agreement(*bands, 0.05))

    (settings := onnxruntime.SessionOptions()).intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(os.environ["TIMITID_NETWORK"], settings)
    seconds, (mine, theirs) = race(
        lambda: [ours.embed(each) for each in bands[0]],
        lambda: [session.run(None, {"x": (x - x.mean(0))[None]})[0][0] for x in bands[0]],
    )
    least = 1 - np.diag(cdist(mine, theirs, "cosine")).max()
    assert least > 0.999
    yield row(f"CAM++ on {len(clips)} clips", "ONNX Runtime", seconds, 1.5, f"cosine {least:.5f}")


def recogniser(readers: Readers) -> Rows:
    manifest = readers.manifest.parents[1] / "chapters/chapters.csv"
    truths = pd.read_csv(manifest, dtype=str).query("split == 'test'")["speaker"].tolist()

    def run() -> int:
        with tempfile.TemporaryDirectory() as out:
            command("-m", "timitid", "train", manifest, "--out", f"{out}/m.h5", "--jobs", 1)
            shown = command(
                "-m", "timitid", "identify", f"{out}/m.h5", manifest, "--jobs", 1, "--format", "csv"
            )
        return sum(
            line.split(",")[3] != t for line, t in zip(shown.splitlines()[1:], truths, strict=True)
        )

    script = Path(__file__).with_name("sherpa_script.py"), manifest, os.environ["TIMITID_NETWORK"]
    seconds, (ours, theirs) = race(run, lambda: command(*script), rounds=1)
    check = f"{ours} and {theirs.strip()} errors"
    yield row(
        "`train` and `identify` on `chapters/`", "`benchmarks/sherpa_script.py`", seconds, 2, check
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    faiss.omp_set_num_threads(1)
    header = "Job", "Peer", "timitid (s)", "Peer (s)", "Ratio", "Target", "Check"
    with threadpool_limits(1):
        main(header, [mfcc, lsf, vq, gmm, shmm, seg, whole, network, recogniser])
