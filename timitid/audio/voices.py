"""A seeded source-filter synthesiser: any number of voices that babble syllables.

A pulse train and noise excite an all-pole vocal tract, whose formants glide from phone to phone.
Voices differ in tract length, pitch, source and accent, but by little more than one voice differs
between utterances, so that telling them apart takes a good model.
"""

from dataclasses import dataclass

import numpy as np

RATE = 16_000
HOP = 160  # samples for which the tract holds still
BLOCKS = 3  # hops that one hop's response lasts

# F1, F2, F3 (Hz), voicing (0 to 1), level (dB), usual length (hops)
VOWELS = [
    (270, 2290, 3010, 1, -2, 10),  # i
    (390, 1990, 2550, 1, -1, 8),  # ih
    (530, 1840, 2480, 1, 0, 9),  # eh
    (660, 1720, 2410, 1, 0, 13),  # ae
    (730, 1090, 2440, 1, 0, 12),  # aa
    (570, 840, 2410, 1, 0, 12),  # ao
    (440, 1020, 2240, 1, -1, 8),  # uh
    (300, 870, 2240, 1, -2, 10),  # u
    (640, 1190, 2390, 1, 0, 8),  # ah
    (490, 1350, 1690, 1, -1, 11),  # er
]
CONSONANTS = [
    (250, 1100, 2200, 1, -10, 6),  # m
    (250, 1600, 2600, 1, -10, 6),  # n
    (360, 1100, 2800, 1, -6, 6),  # l
    (330, 1060, 1380, 1, -6, 6),  # r
    (290, 650, 2200, 1, -7, 6),  # w
    (220, 1650, 2600, 0.7, -20, 4),  # d
    (260, 1500, 2650, 0.4, -15, 7),  # z
    (320, 1500, 2750, 0, -14, 10),  # s
    (300, 1900, 2500, 0, -11, 10),  # sh
    (340, 1100, 2100, 0, -24, 8),  # f
    (300, 2000, 2850, 0, -20, 5),  # k
    (500, 1500, 2500, 0, -60, 9),  # a pause
]
PHONES = np.array(VOWELS + CONSONANTS, float)
UPPER_FORMANTS = np.array([3400.0, 4400, 5400, 6400, 7400])
FREEDOM = np.array([1, 1, 1, 0.8, 0.6, 0.4, 0.25, 0.1])  # or top formants would crowd half the rate
BANDWIDTHS = np.array([80.0, 100, 140, 200, 280, 360, 450, 600])

# Standard deviations of log formant frequencies: what tells voices apart, and what blurs them.
TRACT_LENGTH, TRACT_SHAPE, ACCENT = 0.05, 0.015, 0.04
UTTERANCE_DRIFT, PHONE_SCATTER = 0.03, 0.04


@dataclass(frozen=True)
class Voice:
    sex: str
    pitch: float  # Hz
    formants: np.ndarray  # (phones, formants) Hz
    tilt: float  # the glottal source's pole
    breath: float
    pace: float

    @classmethod
    def draw(cls, rng: np.random.Generator, sex: str) -> Voice:
        neutral = np.hstack([PHONES[:, :3], np.tile(UPPER_FORMANTS, (len(PHONES), 1))])
        shift = (
            rng.normal(0.06 if sex == "F" else -0.03, TRACT_LENGTH)
            + rng.normal(0, TRACT_SHAPE, len(BANDWIDTHS))
            + rng.normal(0, ACCENT, neutral.shape)
        )
        return cls(
            sex=sex,
            pitch=(200 if sex == "F" else 115) * rng.lognormal(0, 0.1),
            formants=neutral * np.exp(shift * FREEDOM),
            tilt=rng.uniform(0.85, 0.95),
            breath=rng.uniform(0.05, 0.15),
            pace=rng.lognormal(0, 0.1),
        )

    def speak(self, rng: np.random.Generator, seconds: float) -> np.ndarray:
        """One utterance as float32 samples at `RATE`."""
        hops = int(np.ceil(seconds * RATE / HOP))
        formants, voicing, level = self._articulate(rng, hops)
        pitch = self.pitch * np.exp(_glide(rng.normal(0, 0.1, hops // 25 + 2), hops))
        cycles = np.cumsum(np.repeat(pitch / RATE, HOP) * rng.uniform(0.9, 1.1, hops * HOP))
        pulses = np.diff(np.floor(cycles), prepend=0).reshape(hops, HOP)
        noise = rng.standard_normal((2, hops, HOP), np.float32)
        source = pulses * (voicing * np.sqrt(RATE / pitch))[:, None]
        source += noise[0] * (1 - voicing + self.breath)[:, None]

        response = _tract(formants, voicing, self.tilt + rng.normal(0, 0.01))
        response *= (10 ** (level / 20) / np.abs(response).std(axis=1))[:, None].astype(np.float32)
        rings = np.fft.irfft(np.fft.rfft(source.astype(np.float32), BLOCKS * HOP) * response)
        speech = noise[1] * np.float32(10 ** (rng.uniform(-50, -44) / 20))
        for block in range(min(BLOCKS, hops)):
            speech[block:] += rings[: hops - block, block * HOP : (block + 1) * HOP]
        samples = speech.ravel()[: round(seconds * RATE)]
        return samples * (0.5 / np.abs(samples).max())

    def _articulate(
        self, rng: np.random.Generator, hops: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Formants, voicing and level at each hop: held through a phone's middle, then gliding."""
        count = hops // 4 + 2
        vowels = rng.integers(len(VOWELS), size=count)
        consonants = rng.integers(len(VOWELS), len(PHONES), size=count)
        phones = np.column_stack([vowels, consonants]).ravel()
        lengths = np.maximum(PHONES[phones, 5] * self.pace * rng.lognormal(0, 0.25, 2 * count), 3)
        scatter = rng.normal(0, PHONE_SCATTER, (2 * count, len(BANDWIDTHS)))
        drift = rng.normal(0, UTTERANCE_DRIFT, len(BANDWIDTHS))
        targets = np.column_stack(
            [self.formants[phones] * np.exp((scatter + drift) * FREEDOM), PHONES[phones, 3:5]]
        )
        ends = np.cumsum(lengths)
        knots = np.column_stack([ends - 0.75 * lengths, ends - 0.25 * lengths]).ravel()
        tracks = np.array([np.interp(np.arange(hops), knots, t.repeat(2)) for t in targets.T])
        return tracks[:-2].T, tracks[-2], tracks[-1]


def _glide(points: np.ndarray, hops: int) -> np.ndarray:
    return np.interp(np.arange(hops), np.linspace(0, hops, len(points)), points)


def _tract(formants: np.ndarray, voicing: np.ndarray, tilt: float) -> np.ndarray:
    """(hops, frequencies): the response of a resonator for each formant, and the source's tilt."""
    damping = 1 + 8 * (1 - voicing)[:, None] * (formants < 2000)  # frication skips low formants
    radii = np.exp(-np.pi * BANDWIDTHS * damping / RATE)
    cosines = np.cos(2 * np.pi * formants / RATE)
    polynomial = np.zeros((2 * len(BANDWIDTHS) + 2, len(formants)))
    polynomial[0], polynomial[1] = 1, 0.2 - (tilt + 0.2) * voicing
    for radius, cosine in zip(radii.T, cosines.T, strict=True):
        before = polynomial.copy()
        polynomial[1:] -= 2 * radius * cosine * before[:-1]
        polynomial[2:] += radius**2 * before[:-2]
    return 1 / np.fft.rfft(polynomial.T.astype(np.float32), BLOCKS * HOP)
