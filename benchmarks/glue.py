"""The script that a user would write without timitid: five MFCC codebook sizes, on one thread."""

import csv
import sys
from pathlib import Path

import faiss
import librosa
import numpy as np
import soundfile
import soxr

SIZES = (16, 32, 64, 128, 256)
BATCH = 16  # clips at once: the fastest of the sizes tried

# faiss leaves small searches to a plain loop unless it is told, and is then five times slower.
faiss.cvar.distance_compute_blas_threshold = 20


def mfccs(clips: list[np.ndarray], rate: int, bands: int) -> list[np.ndarray]:
    """c1 to c12, set up as timitid's are."""
    window, hop, found = 3 * rate // 100, rate // 100, []
    size = 1 << window.bit_length()
    bank = librosa.filters.mel(sr=rate, n_fft=size, n_mels=bands, htk=True, norm=None)
    hamming, margin = np.hamming(window).astype(np.float32), (size - window) // 2
    for first in range(0, len(clips), BATCH):
        batch = clips[first : first + BATCH]
        padded = np.zeros((len(batch), max(map(len, batch)) + 2 * margin), np.float32)
        for row, clip in zip(padded, batch, strict=True):
            row[margin : margin + len(clip)] = clip
            row[margin + 1 : margin + len(clip)] -= np.float32(0.95) * clip[:-1]
        spectra = librosa.stft(
            padded, n_fft=size, hop_length=hop, win_length=window, window=hamming, center=False
        )
        logs = np.log(bank @ np.abs(spectra) ** 2 + 1e-20)
        cepstra = librosa.feature.mfcc(S=logs, n_mfcc=13)[:, 1:].swapaxes(1, 2)
        found += [c[: (len(x) - window) // hop + 1] for c, x in zip(cepstra, batch, strict=True)]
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
            clips.append(
                soxr.resample(file.read(last - first or -1, "float32"), file.samplerate, 8000)
            )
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
