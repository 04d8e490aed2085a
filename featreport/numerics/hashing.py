"""Random-looking numbers that depend on a row alone, and not on where its block was cut."""

import hashlib

import numpy as np

from featreport.core.arrays import Ints


def scrambled(keys: Ints, seed: int = 0) -> Ints:
    """Unsigned 64-bit words, by rounds of folding and multiplying."""
    shift, first, second = np.random.default_rng(seed).integers(2**62, 2**63, 3, np.uint64) * 2 + 1
    words = keys.astype(np.uint64) + shift
    for factor in (first, second, first):
        words ^= words >> np.uint64(32)
        words *= factor
    return words


def dealt(keys: Ints, count: int, seed: int) -> Ints:
    """One of `count` lots for each key, at random."""
    high = scrambled(keys, seed) >> np.uint64(32)
    return ((high * np.uint64(count)) >> np.uint64(32)).astype(np.intp)


def digest(*arrays: np.ndarray) -> bytes:
    """A short key for these values."""
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()
