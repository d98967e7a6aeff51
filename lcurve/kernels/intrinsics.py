"""What numba lacks: prefetching, and vectors, with which a forest tries 32 cuts at once.

numba vectorises loops over memory, but cannot keep a short array in registers from one sample to
the next. LLVM can, and turns these vectors into whatever instructions the processor has.

numba's cache does not see changes to this file: after one, touch the kernels that import it.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.cgutils import alloca_once_value, for_range_slice, get_or_insert_function
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

LANES = 32
TILE = 16
LINE = 64  # bytes in a cache line

# Callers leave out an intrinsic's first argument, which numba's own annotation does not allow.
intrinsic: Callable[..., Any] = extending.intrinsic


class Lanes(types.Type):
    """The numba type of a vector."""

    def __init__(self, element: ir.Type) -> None:
        self.vector = ir.VectorType(element, LANES)
        super().__init__(f"Lanes({element})")

    def __reduce__(self) -> tuple[Any, ...]:
        return Lanes, (self.vector.element,)


@register_model(Lanes)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


BYTES, SHORTS, FLOATS = Lanes(ir.IntType(8)), Lanes(ir.IntType(16)), Lanes(ir.FloatType())


def _repeat(builder: Any, value: ir.Value, count: int = LANES) -> ir.Value:
    blank = ir.VectorType(value.type, count)(ir.Undefined)
    first = builder.insert_element(blank, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), count)(None))


def _lanewise(symbol: Callable[..., Any], on_floats: str, on_integers: str) -> None:
    """Let `symbol` combine two vectors of one type. Integers wrap round.

    Products are never fused with sums, so every processor rounds alike and grows the same trees.
    """

    @type_callable(symbol)
    def result(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, Lanes) and a == b else None

    @lower_builtin(symbol, Lanes, Lanes)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        return getattr(builder, on_floats if signature.args[0] == FLOATS else on_integers)(*values)


_lanewise(operator.add, "fadd", "add")
_lanewise(operator.sub, "fsub", "sub")
_lanewise(operator.mul, "fmul", "mul")
_lanewise(operator.truediv, "fdiv", "udiv")


@intrinsic
def shorts(typing: Any, value: Any) -> Any:
    """Unsigned bytes, or one number in every lane, as 16-bit integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        if value == BYTES:
            return builder.zext(values[0], SHORTS.vector)
        return _repeat(builder, values[0])

    return SHORTS(BYTES if value == BYTES else types.uint16), emit


@intrinsic
def floats(typing: Any, value: Any) -> Any:
    """Unsigned integers, or one number in every lane, as floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        if isinstance(value, Lanes):
            return builder.uitofp(values[0], FLOATS.vector)
        return _repeat(builder, values[0])

    return FLOATS(value if isinstance(value, Lanes) else types.float32), emit


@intrinsic
def ladder(typing: Any, first: Any, step: Any) -> Any:
    """The bytes first, first + step, first + 2·step, …, wrapping round."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        first, step = (_repeat(builder, value) for value in values)
        return builder.add(first, builder.mul(step, BYTES.vector(list(range(LANES)))))

    return BYTES(types.int8, types.int8), emit


@intrinsic
def tiled(typing: Any, word: Any) -> Any:
    """A word's four bytes, over and over. Processors load this faster than one byte repeated."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        return builder.bitcast(_repeat(builder, values[0], LANES // 4), BYTES.vector)

    return BYTES(types.uint32), emit


@intrinsic
def where_below(typing: Any, level: Any, cuts: Any, value: Any) -> Any:
    """where(level < cuts, value, 0)."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        below = builder.icmp_signed("<", _repeat(builder, values[0]), values[1])
        return builder.select(below, values[2], value.vector(None))

    return value(types.int8, BYTES, value), emit


@intrinsic
def where_at_least(typing: Any, size: Any, bound: Any, value: Any) -> Any:
    """where(size >= bound, value, 0)."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        size, bound, value = values
        return builder.select(builder.fcmp_ordered(">=", size, bound), value, FLOATS.vector(None))

    return FLOATS(FLOATS, FLOATS, FLOATS), emit


@intrinsic
def largest(typing: Any, scores: Any) -> Any:
    """The largest of floats that are not NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        kind = ir.FunctionType(ir.FloatType(), [FLOATS.vector])
        reduce = get_or_insert_function(
            builder.module, kind, f"llvm.vector.reduce.fmax.v{LANES}f32"
        )
        return builder.call(reduce, values, fastmath=("nnan", "nsz"))

    return types.float32(FLOATS), emit


@intrinsic
def first_lane(typing: Any, scores: Any, value: Any) -> Any:
    """The position of the first lane that holds `value`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        equal = builder.fcmp_ordered("==", values[0], _repeat(builder, values[1]))
        return builder.cttz(builder.bitcast(equal, ir.IntType(LANES)), ir.IntType(1)(0))

    return types.int32(FLOATS, types.float32), emit


def _address(context: Any, builder: Any, array: Any, values: Any) -> ir.Value:
    """Of the element of a contiguous array that the first two arguments name."""
    return builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])


@intrinsic
def bits_at_least(typing: Any, array: Any, position: Any, bound: Any) -> Any:
    """A bit for each of an array's 32 floats from this position on: whether it reaches `bound`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        address = _address(context, builder, array, values)
        loaded = builder.load(builder.bitcast(address, FLOATS.vector.as_pointer()), align=4)
        reaches = builder.fcmp_ordered(">=", loaded, _repeat(builder, values[2]))
        return builder.zext(builder.bitcast(reaches, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(array, types.intp, types.float32), emit


@intrinsic
def dot(typing: Any, array: Any, position: Any, other: Any) -> Any:
    """The product of `other`, whose floats fill whole cache lines, and an array from this position.

    A line is one AVX-512 vector. numba's own loop would take four at a time, and a short row would
    be all remainder.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        line, index = ir.VectorType(ir.FloatType(), LINE // 4), values[1].type
        length = context.make_array(other)(context, builder, values[2]).nitems
        sums = alloca_once_value(builder, line(None))

        def line_at(kind: Any, value: Any, position: ir.Value) -> ir.Value:
            address = _address(context, builder, kind, (value, position))
            return builder.load(builder.bitcast(address, line.as_pointer()), align=4)

        with for_range_slice(builder, index(0), length, index(line.count)) as (offset, _):
            first = line_at(array, values[0], builder.add(values[1], offset))
            products = builder.fmul(first, line_at(other, values[2], offset), flags=("contract",))
            builder.store(builder.fadd(builder.load(sums), products, flags=("contract",)), sums)
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), line])
        name = f"llvm.vector.reduce.fadd.v{line.count}f32"
        reduce = get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [ir.FloatType()(0), builder.load(sums)], fastmath=("fast",))

    return types.float32(array, types.intp, other), emit


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@intrinsic
def store(typing: Any, array: Any, position: Any, tally: Any) -> Any:
    """Write 32 bytes to an array, from this position on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        address = _address(context, builder, array, values)
        builder.store(values[2], builder.bitcast(address, BYTES.vector.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, BYTES), emit


@intrinsic
def load(typing: Any, array: Any, position: Any) -> Any:
    """What `store` wrote."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        address = _address(context, builder, array, values)
        return builder.load(builder.bitcast(address, BYTES.vector.as_pointer()), align=1)

    return BYTES(array, types.intp), emit


@intrinsic
def transpose_tile(typing: Any, source: Any, starts: Any, target: Any, at: Any, step: Any) -> Any:
    """target[at + j·step + i] = source[starts[i] + j], for bytes and for i and j below 16."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        row, index = ir.VectorType(ir.IntType(8), TILE), values[3].type

        def pointer(array: Any, value: Any, position: ir.Value) -> ir.Value:
            address = _address(context, builder, array, (value, position))
            return builder.bitcast(address, row.as_pointer())

        firsts = (_address(context, builder, starts, (values[1], index(i))) for i in range(TILE))
        rows = [
            builder.load(pointer(source, values[0], builder.load(at)), align=1) for at in firsts
        ]
        half, order = TILE // 2, ir.VectorType(ir.IntType(32), TILE)
        zips = [order([k + i // 2 + i % 2 * TILE for i in range(TILE)]) for k in (0, half)]
        # Each round moves one bit of a byte's row number into its column number.
        for _ in range(4):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(*pair, mask) for pair in pairs for mask in zips]
        for j, column in enumerate(rows):
            position = builder.add(values[3], builder.mul(values[4], index(j)))
            builder.store(column, pointer(target, values[2], position), align=1)
        return context.get_dummy_value()

    return types.void(source, starts, target, types.intp, types.intp), emit


@intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Ask for the cache line of an array's element, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        address, word = _address(context, builder, array, values), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        ask = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(ask, [address, word(0), word(3), word(1)])  # to read, to keep, data
        return context.get_dummy_value()

    return types.void(array, types.intp), emit


def aligned_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """A flat array that starts on a cache line."""
    memory = np.zeros(size + LINE, dtype)
    return memory[-memory.ctypes.data % LINE // memory.itemsize :][:size]
