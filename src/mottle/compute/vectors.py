"""Vectors of float32 in registers, for kernels whose loops LLVM does not vectorise by itself.

A vector takes `+ - * /`, `min` and `max`, with another of its width or with a number. Every lane
goes through the same instructions, so a value's result does not depend on its place in an array.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import lower_builtin, models, register_model, type_callable

from mottle.compute.jit import intrinsic

# The features that Numba compiles for, and keys its cache by. They need not be this machine's.
_CHOSEN = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN
# The float32 values in one register.
LANES = 16 if "+avx512f" in _FEATURES else 8
_FLAGS = ("contract", "arcp", "afn", "nsz")


class Vector(types.Type):
    """Numba's name for `width` float32 values."""

    def __init__(self, width: int) -> None:
        super().__init__(f"mottle_vector{width}")
        self.width = width

    @property
    def llvm(self) -> Any:
        """LLVM's name for them."""
        return ir.VectorType(ir.FloatType(), self.width)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def _vector_among(*kinds: Any) -> Vector | None:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def _lowering(build: Callable[..., Any]) -> Callable[..., Any]:
    """Call `build(builder, *vectors)`, with each number among the arguments in every lane."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector: Any = _vector_among(signature.return_type, *signature.args)

        def widen(kind: Any, value: Any) -> Any:
            if kind == vector:
                return value
            number = context.cast(builder, value, kind, types.float32)
            one = builder.insert_element(vector.llvm(None), number, ir.IntType(32)(0))
            firsts = ir.VectorType(ir.IntType(32), vector.width)(None)
            return builder.shuffle_vector(one, one, firsts)

        return build(builder, *map(widen, signature.args, arguments))

    return lower


def _define(function: Any, build: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda left, right: _vector_among(left, right))
    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *kinds)(_lowering(build))


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=_FLAGS)


def _choice(order: str) -> Callable[..., Any]:
    return lambda builder, *pair: builder.select(builder.fcmp_ordered(order, *pair), *pair)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _arithmetic(_instruction))
    _define(getattr(operator, f"i{_name}"), _arithmetic(_instruction))
_define(min, _choice("<"))
_define(max, _choice(">"))


def _call(builder: Any, name: str, result: Any, *values: Any, flags: Any = _FLAGS) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.{name}.v{values[-1].type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, fastmath=flags)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, vector: Vector) -> Any:
    """Where a vector lies, given an array and then either a flat index or a row and a column."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    *rows, column = arguments[1 : len(signature.args) - (signature.return_type == types.void)]
    sizes = cgutils.unpack_tuple(builder, array.shape) if rows else [array.nitems]
    if context.enable_boundscheck:
        last = builder.add(column, column.type(vector.width - 1))
        for index, size in (*zip((*rows, column), sizes, strict=True), (last, sizes[-1])):
            cgutils.do_boundscheck(context, builder, index, size)
    first = builder.add(builder.mul(rows[0], sizes[1]), column) if rows else column
    return builder.bitcast(builder.gep(array.data, [first]), vector.llvm.as_pointer())


def _reading(vector: Vector, array: Any, *indices: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments, vector), align=4)

    return _holds_vectors(array, indices) and (vector(array, *[types.intp] * len(indices)), build)


def _writing(vector: Vector, array: Any, *indices: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments, vector)
        builder.store(arguments[-1], pointer, align=4)

    signature = types.void(array, *[types.intp] * len(indices), vector)
    return _holds_vectors(array, indices) and (signature, build)


def _holds_vectors(array: Any, indices: tuple) -> bool:
    return (array.dtype, array.layout) == (types.float32, "C") and len(indices) in (1, array.ndim)


def loader(width: int) -> Callable[..., Any]:
    """A function `(array, start)` for kernels that gives `array.flat[start : start + width]`."""
    return intrinsic(lambda _, array, start: _reading(Vector(width), array, start))


def reader(width: int) -> Callable[..., Any]:
    """A function `(array, row, column)` that gives `array[row, column : column + width]`."""
    return intrinsic(lambda _, array, row, column: _reading(Vector(width), array, row, column))


def filler(width: int) -> Callable[..., Any]:
    """A function `(number)` for kernels that gives a vector of that number."""
    build = _lowering(lambda builder, values: values)
    return intrinsic(lambda _, number: (Vector(width)(types.float32), build))


@intrinsic
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    """`array.flat[start : start + width] = values`."""
    return _writing(values, array, start)


@intrinsic
def write(_: Any, array: Any, row: Any, column: Any, values: Any) -> Any:
    """`array[row, column : column + width] = values`."""
    return _writing(values, array, row, column)


@intrinsic
def root(_: Any, values: Any) -> Any:
    """The square root of each value."""
    return values(values), _lowering(lambda builder, each: _call(builder, "sqrt", each.type, each))


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(left < right, then, otherwise)` of vectors or numbers."""

    def build(builder: Any, *vectors: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *vectors[:2]), *vectors[2:])

    kinds = left, right, then, otherwise
    vector: Any = _vector_among(*kinds)
    return vector(*kinds), _lowering(build)


@intrinsic
def total(_: Any, values: Any) -> Any:
    """The sum of a vector."""

    def build(builder: Any, vector: Any) -> Any:
        zero = ir.FloatType()(-0.0)
        return _call(builder, "vector.reduce.fadd", zero.type, zero, vector, flags=("reassoc",))

    return types.float32(values), _lowering(build)


@intrinsic
def largest(_: Any, values: Any) -> Any:
    """The largest value of a vector that holds no NaN."""

    def build(builder: Any, vector: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", ir.FloatType(), vector, flags=("nnan", "nsz"))

    return types.float32(values), _lowering(build)
