"""Named tuples of float32 as columns of an array, for kernels.

Numba would index a tuple in a loop by a jump for each field. These are plain loads and stores, and
those of fields that a kernel does not use cost nothing.
"""

from collections.abc import Callable, Iterator
from typing import Any

from numba import types
from numba.core import cgutils

from mottle.compute.jit import intrinsic


def column_reader(kind: Any) -> Callable[..., Any]:
    """A function `(array, first, column)` that gives `kind(*array[first : first + n, column])`."""
    record = types.NamedUniTuple(types.float32, len(kind._fields), kind)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = _pointers(context, builder, signature, arguments, len(record))
        return context.make_tuple(builder, record, [builder.load(each) for each in pointers])

    return intrinsic(lambda _, array, first, column: (record(array, types.intp, types.intp), build))


@intrinsic
def write_column(_: Any, array: Any, first: Any, column: Any, record: Any) -> Any:
    """`array[first : first + len(record), column] = record`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointers = _pointers(context, builder, signature, arguments, len(record))
        for value, each in zip(cgutils.unpack_tuple(builder, arguments[3]), pointers, strict=True):
            builder.store(value, each)

    return types.void(array, types.intp, types.intp, record), build


def _pointers(context: Any, builder: Any, signature: Any, arguments: Any, n: int) -> Iterator[Any]:
    kind, (values, first, column, *_) = signature.args[0], arguments
    array = context.make_array(kind)(context, builder, values)
    for offset in range(n):
        place = builder.add(first, first.type(offset)), column
        yield cgutils.get_item_pointer(
            context, builder, kind, array, place, boundscheck=context.enable_boundscheck
        )
