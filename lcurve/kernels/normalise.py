"""The loops of normalisation that NumPy runs several times slower."""

import numpy as np
from numpy.typing import NDArray

from lcurve.arrays import Floats32, Matrix
from lcurve.kernels.compile import kernel

# A positive float32, read as an integer, is its exponent followed by its mantissa.
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_LEAST_EXPONENT = -120
_SQRT_HALF_BITS = 0x3F3504F3


@kernel
def pool_sums(values: Floats32, pool_of_gene: NDArray[np.uint32], pooled: Floats32) -> None:
    """Add each gene's values to its pool's."""
    for row in range(len(values)):
        for gene in range(len(pool_of_gene)):
            pooled[row, pool_of_gene[gene]] += values[row, gene]


@kernel(fastmath={"contract", "reassoc"})
def exp2_below(logs: Matrix, top: float, powers: Floats32) -> float:
    """Set `powers` to 2^(logs − top), to six digits, and return their sum. No log exceeds `top`.

    The whole part of a power goes into a float's exponent, and the rest into a short series.
    """
    f, total = np.float32, 0.0
    for row in range(len(logs)):
        for column in range(logs.shape[1]):
            x = max(f(logs[row, column] - top), f(_LEAST_EXPONENT))
            whole = np.floor(x + f(0.5))
            r = (x - whole) * f(np.log(2))
            series = f(1 / 6) + r * (f(1 / 24) + r * (f(1 / 120) + r * f(1 / 720)))
            series = f(1) + r * (f(1) + r * (f(1 / 2) + r * series))
            scale = np.int32((np.int32(whole) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float32)
            powers[row, column] = series * scale
            total += powers[row, column]
    return total


@kernel(fastmath={"contract"})
def log2_scaled(values: Floats32, scales: Floats32) -> None:
    """Replace each value by log2(value × its row's scale + 1), to float32's precision.

    With x = m·2^e and m between √½ and √2, log2 x = e + 2·atanh(t)/ln 2 for t = (m − 1)/(m + 1).
    Five terms of atanh's series suffice, and unlike a call of log2 they vectorise.
    """
    f = np.float32
    for row in range(len(values)):
        for column in range(values.shape[1]):
            bits = f(values[row, column] * scales[row] + f(1)).view(np.int32)
            exponent = np.int32(np.int32(bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS)
            m = np.int32(bits - np.int32(exponent << _MANTISSA_BITS)).view(np.float32)
            t = (m - f(1)) / (m + f(1))
            s = t * t
            series = f(1) + s * (f(1 / 3) + s * (f(1 / 5) + s * (f(1 / 7) + s * f(1 / 9))))
            values[row, column] = f(exponent) + f(2 / np.log(2)) * t * series
