"""CAM++ (Wang and others, 2023) on our own kernels, with an ONNX file's weights in 16 bits."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from timitid.errors import TimitidError
from timitid.kernels.caching import CACHE_FOLDER
from timitid.kernels.convolution import MASS, convolve, mask_by_context, rounded
from timitid.kernels.elementary import aligned
from timitid.kernels.tiles import ROWS
from timitid.kernels.vector import LANES
from timitid.store import work

_BLOCKS = (12, 1), (24, 2), (16, 2)  # the dense layers of each, and their dilation
_GROWTH, _SPAN = 32, 100  # channels that a layer adds, and frames that share its mask
_SHAPES = 0x4EB72213  # a checksum of those of its arrays, since the kernels check none
_LINEAR, _RELU = -np.inf, 0.0  # floors


class Convolution(NamedTuple):
    before: np.ndarray  # (channels, 3): scale, shift and floor
    weights: np.ndarray
    taps: np.ndarray
    after: np.ndarray  # (filters, 3)

    def __call__(
        self, x: np.ndarray, frames: int, stride: int = 1, onto: np.ndarray | None = None
    ) -> np.ndarray:
        shape = len(self.after), x.shape[1] // stride, x.shape[2]
        out = np.empty(shape, np.float32) if onto is None else onto
        convolve(*rounded(x, frames, self.before), *self[1:], stride, out, onto is not None)
        return out


def embed(arrays: list[np.ndarray], bands: np.ndarray) -> np.ndarray:
    """The embedding of centred log mel frames, by what `checked` gave."""
    rest, frames = iter(arrays), len(bands)

    def layer() -> Convolution:
        return Convolution(next(rest), next(rest), next(rest), next(rest))

    def padded(values: np.ndarray, channels: int) -> np.ndarray:
        width = -(-values.shape[-1] // LANES) * LANES
        out = aligned(channels * values.shape[1], width).reshape(channels, -1, width)
        out[: len(values), :, : values.shape[-1]] = values
        return out

    x = layer()(padded(bands.T[None], 1), frames)
    for stride in (2, 1, 2, 1):  # residual blocks
        first, second = layer(), layer()
        inner = first(x, frames, stride)
        x = second(inner, frames, 1, layer()(x, frames, stride) if stride > 1 else x)
    x = layer()(x, frames, 2)
    x = layer()(x.reshape(-1, 1, x.shape[2]), frames)[..., :frames:2]
    frames = x.shape[2]
    for count, _ in _BLOCKS:
        x = padded(x[..., :frames], (known := len(x)) + count * _GROWTH)
        for start in range(known, len(x), _GROWTH):
            hidden = layer()(x, frames)
            new = layer()(hidden, frames, 1, x[start : start + _GROWTH])
            mask_by_context(hidden, frames, _SPAN, next(rest), next(rest), new)
        x = layer()(x, frames)
    x = x[:, 0, :frames]
    return np.r_[x.mean(axis=1), x.std(axis=1, ddof=1), np.float32(1)] @ next(rest)


def checked(content: bytes, run: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
    """The arrays of `embed`, if they give what this ONNX file does in `run`. Else none."""
    import onnx

    frames = np.random.default_rng(0).normal(0, 3, (333, 80)).astype(np.float32)
    try:
        arrays = list(_converted(onnx.load_from_string(content).graph))
    except LookupError, RuntimeError, ValueError:  # another network
        return []
    if zlib.crc32(repr([each.shape for each in arrays]).encode()) != _SHAPES:
        return []
    ours, theirs = embed(arrays, frames), run(frames)
    return arrays if np.linalg.norm(ours - theirs) < 0.02 * np.linalg.norm(theirs) else []


def keep(digest: str, family: str, arrays: list[np.ndarray]) -> None:
    """In the kernels' cache, as one array, which is read in a few milliseconds."""
    header = {"family": family, "arrays": [(each.dtype.str, each.shape) for each in arrays]}
    content = np.frombuffer(b"".join(each.tobytes() for each in arrays), np.uint8)
    with suppress(TimitidError):
        work.save(_cached(digest), header, {"content": content}) if CACHE_FOLDER else None


def recalled(digest: str) -> tuple[str, list[np.ndarray]]:
    """What `keep` was given, or no family."""
    if not (found := CACHE_FOLDER and work.find(_cached(digest))):
        return "", []
    arrays, offset = [], 0
    for dtype, shape in found[0]["arrays"]:
        arrays.append(np.ndarray(shape, dtype, found[1]["content"], offset))
        offset += arrays[-1].nbytes
    return found[0]["family"], arrays


def _cached(digest: str) -> Path:
    return Path(f"{CACHE_FOLDER}", f"{digest[:32]}-{zlib.crc32(Path(__file__).read_bytes())}.h5")


def _converted(graph: Any) -> Iterator[np.ndarray]:
    """The arrays of `embed`, from a graph's layers in their order."""
    from onnx.numpy_helper import to_array

    known = {each.name: each for each in graph.initializer if not each.external_data}
    known |= {n.output[0]: n.attribute[0].t for n in graph.node if n.op_type == "Constant"}

    def nodes(kind: str) -> Iterator[list[np.ndarray]]:
        return ([to_array(known[n]) for n in x.input[1:]] for x in graph.node if x.op_type == kind)

    convolutions, norms = nodes("Conv"), nodes("BatchNormalization")

    def norm() -> np.ndarray:
        scale, shift, mean, variance = next(norms)
        scale = scale / np.sqrt(variance + 1e-5)
        return np.column_stack([scale, shift - scale * mean, 0 * scale])

    def matrix() -> np.ndarray:
        weights, *bias = next(convolutions)
        return np.vstack([weights[..., 0].T, *(bias or [0 * weights[:, 0, 0]])]).copy()

    def layer(floor: float, before: np.ndarray | float = _RELU, dilation: int = 1) -> Convolution:
        return _rounded_layer(next(convolutions), floor, before, dilation)

    yield from layer(_RELU, _LINEAR)
    for shortcut in (True, False, True, False):
        yield from (*layer(_RELU), *layer(_RELU), *(layer(_LINEAR) if shortcut else ()))
    yield from (*layer(_RELU), *layer(_RELU))
    for block, (count, dilation) in enumerate(_BLOCKS, 1):
        for _ in range(count):
            yield from (*layer(_RELU, norm()), *layer(_LINEAR, _RELU, dilation), matrix(), matrix())
        yield from layer(_RELU if block == len(_BLOCKS) else _LINEAR, norm())
    last, (scale, shift, _) = matrix(), norm().T
    yield last * scale + np.vstack([0 * last[1:], shift])


def _rounded_layer(
    layer: list[np.ndarray], floor: float, before: np.ndarray | float, dilation: int
) -> Convolution:
    weights, *bias = layer
    filters, channels, *size = weights.shape
    if not isinstance(before, np.ndarray):
        before = np.tile([1, 0, before], (channels, 1))
    centre = np.array([len(size) - 1, 0])
    size = [1, *size][-2:]
    taps = (np.indices(size).reshape(2, -1).T - np.array(size) // 2) * [1, dilation] + centre
    weights = np.pad(weights.reshape(filters, channels, -1), [(0, 0), (0, channels % 2), (0, 0)])
    sizes = np.abs(weights).reshape(filters, -1)
    units = np.maximum(sizes.sum(1) / (MASS - sizes.shape[1]), sizes.max(1) / 32767) + 1e-30
    whole = np.rint(weights / units[:, None, None]).astype("<i2")
    whole = whole.reshape(filters // ROWS, ROWS, -1, 2, len(taps)).transpose(0, 2, 4, 1, 3)
    pairs = whole.copy().view(np.int32).reshape(filters // ROWS, -1, ROWS)
    after = np.column_stack([units, *(bias or [0 * units]), np.full(filters, floor)])
    return Convolution(before.astype(np.float32), pairs, taps.copy(), after.astype(np.float32))
