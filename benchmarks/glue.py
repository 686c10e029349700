"""The script that a user would write without timitid: five MFCC codebook sizes, on one thread."""

import csv
import sys
from pathlib import Path

import faiss
import numpy as np
import scipy.fft
import soundfile
import soxr
from numpy.lib.stride_tricks import sliding_window_view

SIZES = (16, 32, 64, 128, 256)

# faiss leaves small searches to a plain loop unless it is told, and is then five times slower.
faiss.cvar.distance_compute_blas_threshold = 20


def frames(clip: np.ndarray, rate: int) -> np.ndarray:
    """Pre-emphasised, and not yet windowed."""
    emphasised = clip.copy()
    emphasised[1:] -= np.float32(0.95) * clip[:-1]
    return sliding_window_view(emphasised, 3 * rate // 100)[:: rate // 100]


def mfccs(clips: list[np.ndarray], rate: int, bands: int) -> list[np.ndarray]:
    """c1 to c12, set up as timitid's are. A clip at a time stays in the cache, and is fastest."""
    window = np.hamming(3 * rate // 100).astype(np.float32)
    size, found = 1 << len(window).bit_length(), []
    edges = 700 * np.expm1(np.linspace(0, np.log1p(rate / 1400), bands + 2))
    hertz = scipy.fft.rfftfreq(size, 1 / rate)
    bank = np.array([np.interp(hertz, edges[n : n + 3], [0, 1, 0]) for n in range(bands)], "f4")
    bank = bank.T.repeat(2, axis=0)  # for the squares of real and imaginary parts
    transform = scipy.fft.dct(np.eye(bands, dtype="f4"), norm="ortho")[:, 1:13].copy()
    for clip in clips:
        parts = scipy.fft.rfft(frames(clip, rate) * window, size, overwrite_x=True).view("f4")
        found.append(np.log(np.square(parts, out=parts) @ bank + 1e-20) @ transform)
    return found


def codebook(vectors: np.ndarray, size: int) -> np.ndarray:
    kmeans = faiss.Kmeans(vectors.shape[1], size, niter=20, seed=0, min_points_per_centroid=1)
    kmeans.train(vectors)
    return kmeans.centroids


def mean_distances(book: np.ndarray, vectors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    index = faiss.IndexFlatL2(book.shape[1])
    index.add(book)
    return np.add.reduceat(np.sqrt(index.search(vectors, 1)[0][:, 0]), offsets[:-1]) / np.diff(
        offsets
    )


def main(manifest: Path) -> None:
    faiss.omp_set_num_threads(1)
    rows = list(csv.DictReader(manifest.read_text().splitlines()))
    clips = []
    for row in rows:
        with soundfile.SoundFile(manifest.parent / row["path"]) as file:
            first, last = (
                round(float(row.get(n) or 0) * file.samplerate) for n in ("start", "end")
            )
            if first:
                file.seek(first)
            file.seekable = bool  # or soundfile seeks after reading, and FLAC decodes frames again
            clip = file.read(last - first or file.frames, "float32")
            clips.append(soxr.resample(clip - clip.mean(), file.samplerate, 8000))
    train: dict[str, list[np.ndarray]] = {}
    test, truth = [], []
    for row, vectors in zip(rows, mfccs(clips, 8000, 20), strict=True):
        if row["split"] == "train":
            train.setdefault(row["speaker"], []).append(vectors)
        else:
            test.append(vectors)
            truth.append(row["speaker"])
    offsets, stacked = np.cumsum([0, *map(len, test)]), np.ascontiguousarray(np.vstack(test))
    speakers = [np.ascontiguousarray(np.vstack(own)) for own in train.values()]
    for size in SIZES:
        distances = [mean_distances(codebook(own, size), stacked, offsets) for own in speakers]
        print(size, np.sum(np.array(list(train))[np.argmin(distances, axis=0)] == truth))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
