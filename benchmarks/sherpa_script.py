"""Enrol and identify with sherpa-onnx on one thread, as its examples do. Prints the errors."""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import sherpa_onnx
import soundfile


def main(manifest: Path, network: str) -> None:
    config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=network, num_threads=1)
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)

    def embedding(row: dict[str, str]) -> list[float]:
        samples, rate = soundfile.read(manifest.parent / row["path"], dtype="float32")
        (stream := extractor.create_stream()).accept_waveform(rate, samples)
        stream.input_finished()
        return extractor.compute(stream)

    rows, enrolled = list(csv.DictReader(manifest.read_text().splitlines())), defaultdict(list)
    for row in rows:
        if row["split"] == "train":
            enrolled[row["speaker"]].append(embedding(row))
    manager = sherpa_onnx.SpeakerEmbeddingManager(extractor.dim)
    for speaker, own in enrolled.items():
        manager.add(speaker, own)
    tests = (row for row in rows if row["split"] == "test")
    print(sum(manager.search(embedding(row), -1) != row["speaker"] for row in tests))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
