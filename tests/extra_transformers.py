"""What needs the extra `transformers`, and small models from the hub: `nox -s transformers`."""

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose
from recordings import speech

import timitid
from timitid.features.networks import hub

WHISPER, WAV2VEC = "openai/whisper-tiny", "facebook/wav2vec2-base-960h"


def states(samples, network, layer):
    options = {"network": network, "layer": layer, "pool": False}
    return timitid.extract((samples, 16000), "hidden-states", **options)


@pytest.mark.parametrize("network", [WHISPER, WAV2VEC])
def test_a_layer_is_the_models_own(network):
    ours = states(samples := speech(0, 2.0), network, 2)
    model = transformers.AutoModel.from_pretrained(network)
    prepare = transformers.AutoFeatureExtractor.from_pretrained(network)
    centred = samples - samples.mean()  # as `remove_offset` has it
    inputs = prepare(centred, sampling_rate=16000, padding="longest", return_tensors="pt")
    if network == WHISPER:  # shortened to the clip, so that its own `forward` takes it
        model = model.encoder
        model.config.max_source_positions = 100
        model.embed_positions = torch.nn.Embedding.from_pretrained(
            model.embed_positions.weight[:100]
        )
    theirs = model(**inputs, output_hidden_states=True).hidden_states[2][0]
    assert_allclose(ours, theirs.detach(), atol=1e-3)


def test_layers_can_be_swept(voices):
    options = {"features": "hidden-states", "network": WHISPER, "label": "sex", "resplit": True}
    results = timitid.sweep(voices, layer=[1, 3], **options).results
    assert results[["model", "layer", "dimension"]].values.tolist() == [
        ["linear", n, 384] for n in (1, 3)
    ]
    with pytest.raises(timitid.TimitidError, match="has the layers 0 to 4"):
        timitid.sweep(voices, layer=5, **options)


def test_a_file_is_downloaded_from_the_real_hub():
    path = hub.fetch("Xenova/all-MiniLM-L6-v2/onnx/model.onnx")
    with pytest.raises(timitid.TimitidError, match="cannot know its front end"):
        timitid.extract((speech(), 16000), "embedding", network=path)


def test_six_languages_by_default(data, tmp_path):
    timitid.train(manifest := data / "languages/languages.csv", tmp_path / "m.h5", label="language")
    assert timitid.Trained.load(tmp_path / "m.h5").features.layer > 0
    found = timitid.identify(tmp_path / "m.h5", manifest)
    assert np.mean(found["label"] == found["path"].str.partition("/")[0]) >= 0.9
