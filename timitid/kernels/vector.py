"""An explicit SIMD vector for Numba, in portable LLVM IR, so that kernels read as arithmetic.

A full vector is two hardware registers, which hides the latency of a multiply-add; a half vector
is one. Scalars mix freely with vectors. Loads and stores are not bounds-checked: every array that
they touch is padded to whole vectors.
"""

import operator
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = numba.config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = codegen.get_host_cpu_features()
HALF = 16 if "+avx512f" in _FEATURES else 8
LANES = 2 * HALF
_FLAG, _NAME = {8: ("+avx2", "avx2.pmadd.wd"), 16: ("+avx512bw", "avx512.pmaddw.d.512")}[HALF]
HAS_PAIRS, _PMADDWD = _FLAG in _FEATURES, f"llvm.x86.{_NAME}"

Vector = Any  # for annotations: vectors exist only in compiled code
_INT32, _SHORTS = ir.IntType(32), ir.VectorType(ir.IntType(16), 2 * LANES)


class VectorType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"{dtype}x{width}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _common(*operands: Any) -> Any:
    """The type of an operation's result: that of its most precise vector."""
    vectors = [operand for operand in operands if isinstance(operand, VectorType)]
    return max(vectors, key=lambda vector: vector.dtype.bitwidth, default=None)


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(lanes))(lanes))


def _call(builder: Any, name: str, result: Any, operands: list[Any]) -> Any:
    signature = ir.FunctionType(result, [each.type for each in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _convert(context: Any, builder: Any, value: Any, source: Any, target: VectorType) -> Any:
    llvm_type = context.get_value_type(target)
    if not isinstance(source, VectorType):
        scalar = context.cast(builder, value, source, target.dtype)
        single = builder.insert_element(llvm_type(ir.Undefined), scalar, _INT32(0))
        return _shuffle(builder, single, single, [0] * target.width)
    resize = builder.fpext if source.dtype.bitwidth < target.dtype.bitwidth else builder.fptrunc
    return value if source == target else resize(value, llvm_type)


def _lanewise(emit: Any) -> Any:
    """Code generation for `emit(builder, *operands)`, with every operand made a vector."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(
            builder, *(_convert(context, builder, *pair, signature.return_type) for pair in pairs)
        )

    return generate


def _define_operator(function: Any, instruction: str) -> None:
    type_callable(function)(lambda context: lambda left, right: _common(left, right))

    @_lanewise
    def emit(builder: Any, a: Any, b: Any) -> Any:
        if a.type.element == _INT32:
            return getattr(builder, instruction[1:])(a, b)
        return getattr(builder, instruction)(a, b, flags=["contract"])

    for pair in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(function, *pair)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _address(context: Any, builder: Any, array_type: Any, args: Any, element: Any) -> Any:
    """A pointer to `array[row, column]`, the first three arguments, as the type `element`."""
    array = context.make_array(array_type)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, args[1:3])
    return builder.bitcast(pointer, context.get_value_type(element).as_pointer())


def _loader(width: int) -> Any:
    def load(_: Any, array: Any, row: Any, column: Any) -> Any:
        loaded = VectorType(array.dtype, width) if width > 1 else array.dtype

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, array, args, loaded), align=4)

        return loaded(array, types.intp, types.intp), generate

    return intrinsic(load)


def _splatter(width: int) -> Any:
    def splat(_: Any, value: Any) -> Any:
        return VectorType(types.float32, width)(value), _lanewise(lambda builder, vector: vector)

    return intrinsic(splat)


# load(array, row, column) is array[row, column : column + LANES]. `item` is one number, without
# the test for negative indices that Numba's own indexing pays for.
load, load_half, item = _loader(LANES), _loader(HALF), _loader(1)
splat, splat_half = _splatter(LANES), _splatter(HALF)


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    stored = VectorType(array.dtype, vector.width)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = _convert(context, builder, args[3], vector, stored)
        builder.store(value, _address(context, builder, array, args, stored), align=4)

    return types.void(array, types.intp, types.intp, vector), generate


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        compare = builder.icmp_signed if a.type.element == _INT32 else builder.fcmp_ordered
        return builder.select(compare("<", a, b), then, otherwise)

    return _common(a, b, then, otherwise)(a, b, then, otherwise), _lanewise(emit)


@intrinsic
def any_less(_: Any, vector: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        less = builder.fcmp_ordered(
            "<", args[0], _convert(context, builder, args[1], limit, vector)
        )
        bits = builder.bitcast(less, ir.IntType(vector.width))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(vector, limit), generate


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        name = f"llvm.sqrt.v{vector.width}f{vector.dtype.bitwidth}"
        return _call(builder, name, value.type, [value])

    return vector(vector), _lanewise(emit)


def _integers(vector: VectorType, value: int) -> Any:
    return ir.VectorType(_INT32, vector.width)([value] * vector.width)


@intrinsic
def low_bits_as_exponent(_: Any, vector: Any) -> Any:
    """The float32 whose exponent field is the low bits of `vector`: the heart of `exp`."""

    def emit(builder: Any, value: Any) -> Any:
        places = _integers(vector, 23)
        return builder.bitcast(builder.shl(builder.bitcast(value, places.type), places), value.type)

    return vector(vector), _lanewise(emit)


@intrinsic
def exponent_of(_: Any, vector: Any) -> Any:
    """floor(log2 x) of positive float32s: the heart of `log`."""

    def emit(builder: Any, value: Any) -> Any:
        places = _integers(vector, 23)
        biased = builder.lshr(builder.bitcast(value, places.type), places)
        return builder.sitofp(builder.sub(biased, _integers(vector, 127)), value.type)

    return vector(vector), _lanewise(emit)


@intrinsic
def pair(_: Any, low: Any, high: Any) -> Any:
    """Two float vectors, rounded to int16 and side by side in the lanes of an int32 vector."""
    pairs = VectorType(types.int32, low.width)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rounder = _convert(context, builder, ir.FloatType()(1.5 * 2**23), types.float32, low)
        mask, places = _integers(pairs, 0xFFFF), _integers(pairs, 16)
        a, b = (builder.bitcast(builder.fadd(each, rounder), mask.type) for each in args)
        return builder.or_(builder.and_(a, mask), builder.shl(b, places))

    return pairs(low, high), generate


@intrinsic
def add_pairs(_: Any, pairs: Any, others: Any) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return builder.bitcast(builder.add(*(builder.bitcast(x, _SHORTS) for x in (a, b))), a.type)

    return pairs(pairs, others), _lanewise(emit)


@intrinsic
def add_products(_: Any, total: Any, pairs: Any, factors: Any) -> Any:
    """total + the inner product of each lane's two int16s with those of `factors`.

    That is twice as many products an instruction as with float32. Only a CPU that `HAS_PAIRS` can.
    """

    def emit(builder: Any, total: Any, *operands: Any) -> Any:
        shorts = [builder.bitcast(x, _SHORTS) for x in operands]
        halves = [list(range(n, n + LANES)) for n in (0, LANES)]
        parts = [[_shuffle(builder, each, each, half) for each in shorts] for half in halves]
        sums = [_call(builder, _PMADDWD, ir.VectorType(_INT32, HALF), own) for own in parts]
        return builder.add(total, _shuffle(builder, sums[0], sums[1], halves[0]))

    return pairs(total, pairs, factors), _lanewise(emit)


@intrinsic
def as_float(_: Any, vector: Any) -> Any:
    floats = VectorType(types.float32, vector.width)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(args[0], context.get_value_type(floats))

    return floats(vector), generate


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        while (half := value.type.count // 2) > 0:
            low, high = list(range(half)), list(range(half, 2 * half))
            value = builder.fadd(*(_shuffle(builder, value, value, part) for part in (low, high)))
        return builder.extract_element(value, _INT32(0))

    return vector.dtype(vector), generate


@intrinsic
def transpose(
    _: Any, source: Any, row: Any, column: Any, target: Any, to_row: Any, to_column: Any
) -> Any:
    """Write the HALF × HALF square at `source[row, column]`, transposed, into `target`."""
    loaded, stored = VectorType(source.dtype, HALF), VectorType(target.dtype, HALF)
    interleaved = [lane // 2 + lane % 2 * HALF for lane in range(2 * HALF)]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def address(array: int, offset: int, element: Any) -> Any:
            line = builder.add(args[array + 1], args[array + 1].type(offset))
            place = args[array], line, args[array + 2]
            return _address(context, builder, signature.args[array], place, element)

        rows = [builder.load(address(0, i, loaded), align=4) for i in range(HALF)]
        for _ in range(HALF.bit_length() - 1):
            rows = [
                _shuffle(builder, rows[i], rows[i + HALF // 2], lanes)
                for i in range(HALF // 2)
                for lanes in (interleaved[:HALF], interleaved[HALF:])
            ]
        for i, value in enumerate(rows):
            value = _convert(context, builder, value, loaded, stored)
            builder.store(value, address(3, i, stored), align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), generate
