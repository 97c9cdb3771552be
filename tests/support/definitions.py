"""Plain definitions that the kernels are checked against, and signals that are hard for them."""

import math

import numpy as np


def all_pairs(x, m, r):
    """Sample Entropy's A and B."""
    x = np.asarray(x, np.float64)
    templates = len(x) - m
    if templates < 2:
        return 0, 0
    close = np.abs(x[:, None] - x) <= r
    matching = np.triu(np.ones((templates, templates), bool), 1)
    for offset in range(m):
        matching &= close[offset : offset + templates, offset : offset + templates]
    return int((matching & close[m:, m:]).sum()), int(matching.sum())


def eight_features(x):
    x = np.asarray(x, np.float64)
    size, deviation = np.abs(x), x.std(ddof=1)
    root, rms, peak = np.sqrt(size).mean() ** 2, np.sqrt(np.mean(x * x)), size.max()
    a, b = all_pairs(x, 2, 0.2 * deviation)
    entropy = -math.log(a / b) if a else math.log(math.comb(len(x) - 2, 2))
    return [x.mean(), root, rms, peak, deviation, peak / root, rms / size.mean(), entropy]


def welch_power(x, segment):
    from scipy.signal import welch

    return welch(np.asarray(x, np.float64), fs=segment, nperseg=segment)[1]


def _spiked(random, n, height):
    x = random.normal(size=n)
    x[random.integers(n)] = height
    return x


# Each gives samples and a tolerance.
HARD_SIGNALS = {
    "noise": lambda random, n: (random.normal(size=n), 0.2),
    "tone": lambda random, n: (np.sin(np.arange(n) * 2 * np.pi / 50), 0.14),
    "constant": lambda random, n: (np.full(n, 0.1), 0.0),
    "ties, r of 0": lambda random, n: (random.integers(3, size=n) * 1.0, 0.0),
    "distances of exactly r": lambda random, n: (random.integers(-9, 9, n) * 1.0, 2.0),
    "distances that round either side of r": lambda random, n: (random.integers(-20, 20, n) * 0.1, 0.3),
    "a few last bits from r": lambda random, n: (
        random.integers(4, size=n) + random.normal(0, 1e-15, n),
        1.0,
    ),
    "within a grade of r": lambda random, n: (random.integers(40, size=n) + random.normal(0, 2e-5, n), 5.0),
    "large DC offset": lambda random, n: (1e15 + random.normal(size=n), 0.25),
    "spike": lambda random, n: (_spiked(random, n, 1e4), 0.3),
    "huge spike": lambda random, n: (_spiked(random, n, -1e140), 0.3),
    "heavy tails": lambda random, n: (random.standard_cauchy(n), 1.0),
    "every magnitude": lambda random, n: (10 ** random.uniform(-300, 140, n), 1e-50),
    "denormal": lambda random, n: (random.integers(-50, 50, n) * 5e-324, 5e-323),
    "rising": lambda random, n: (np.sort(random.normal(size=n)), 0.2),
    "falling": lambda random, n: (-np.arange(n) / 7, 1.0),
    "r spans the range": lambda random, n: (random.integers(2, size=n) * 1.0, 1.0),
    "infinite r": lambda random, n: (random.normal(size=n), math.inf),
    "long streaks": lambda random, n: (np.arange(n) % 7 + (random.random(n) < 0.01), 0.5),
}
