"""Short vectors for kernels: a few numbers that the processor adds or multiplies in one instruction.

numba vectorises long loops, but not the three coordinates of a point or the eight columns of a solve. These
values are LLVM's own vectors, so they compile for any processor. They take + − * / with each other and with
numbers, and `values[lane]` reads one. Nothing checks bounds.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any
_RELAXED = ("reassoc", "contract", "arcp")  # as for the kernels themselves


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels, from one that takes numba's types and gives a signature and an emitter."""
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(typer))


class _LanesType(types.Type):
    def __init__(self, dtype: types.Float, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.count))


def _count_of(width: Any) -> int | None:
    """A width is a literal number, or anything else whose length is compiled in: a tuple or other lanes."""
    return width.literal_value if isinstance(width, types.IntegerLiteral) else getattr(width, "count", None)


def _address(context: Any, builder: Any, kinds: Any, values: Any, lanes: _LanesType) -> Any:
    """Of the lanes at a position in an array, given first and second."""
    data = context.make_array(kinds[0])(context, builder, values[0]).data
    position = context.cast(builder, values[1], kinds[1], types.intp)
    return builder.bitcast(builder.gep(data, [position]), context.get_value_type(lanes).as_pointer())


def _as_lanes(context: Any, builder: Any, signature: Any, values: Any) -> Iterator[Any]:
    """Each argument as lanes like the result: a number goes in every lane."""
    lanes = signature.return_type
    for value, kind in zip(values, signature.args, strict=True):
        vector = value
        if kind != lanes:
            vector, scalar = (
                context.get_value_type(lanes)(None),
                context.cast(builder, value, kind, lanes.dtype),
            )
            for lane in range(lanes.count):
                vector = builder.insert_element(vector, scalar, ir.IntType(32)(lane))
        yield vector


@_instruction
def load(typing: Any, array: Any, position: Any, width: Any) -> Any:
    """`array.ravel()[position : position + width]`, for a C-ordered array of floats."""
    if array.layout != "C" or (count := _count_of(width)) is None:
        return None
    lanes = _LanesType(array.dtype, count)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values, lanes), align=1)

    return lanes(array, position, width), emit


@_instruction
def number(typing: Any, array: Any, position: Any) -> Any:
    """`array.ravel()[position]`, without numba's check of its sign."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values, array.dtype))

    return array.dtype(array, position), emit


@_instruction
def store(typing: Any, array: Any, position: Any, lanes: Any) -> Any:
    """The reverse of `load`."""
    if array.layout != "C" or array.dtype != lanes.dtype:
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature.args, values, lanes), align=1)

    return types.void(array, position, lanes), emit


@_instruction
def filled(typing: Any, value: Any, width: Any) -> Any:
    """The float in every lane."""
    if (count := _count_of(width)) is None:
        return None
    lanes = _LanesType(value, count)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return next(_as_lanes(context, builder, signature, values))

    return lanes(value, width), emit


@_instruction
def where_less(typing: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if one < other else otherwise`. All but `otherwise` may be numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, c, d = _as_lanes(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("<", a, b), c, d)

    return otherwise(one, other, then, otherwise), emit


@_instruction
def any_less(typing: Any, one: Any, other: Any) -> Any:
    """Whether `one < other` in some lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(one.count))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(one, other), emit


def _llvm_function(builder: Any, name: str, lanes: _LanesType, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.{name}.v{lanes.count}f{lanes.dtype.bitwidth}"
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, values, fastmath=_RELAXED)


@_instruction
def total(typing: Any, lanes: Any) -> Any:
    """The sum over the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero = values[0].type.element(-0.0)
        return _llvm_function(builder, "vector.reduce.fadd", lanes, zero.type, zero, values[0])

    return lanes.dtype(lanes), emit


@_instruction
def root(typing: Any, lanes: Any) -> Any:
    """Each lane's square root."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _llvm_function(builder, "sqrt", lanes, values[0].type, values[0])

    return lanes(lanes), emit


def _shuffled(builder: Any, vector: Any, lanes: Iterable[int]) -> Any:
    order = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(order))(order))


@_instruction
def repeated(typing: Any, lanes: Any) -> Any:
    """`np.repeat(lanes, 4)` of four lanes: the 4 × 4 matrix with one of them all along each row."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffled(builder, values[0], (lane // 4 for lane in range(16)))

    return _LanesType(lanes.dtype, 16)(lanes), emit


@_instruction
def tiled(typing: Any, lanes: Any) -> Any:
    """`np.tile(lanes, 4)` of four lanes: the 4 × 4 matrix with all of them in each row."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffled(builder, values[0], (lane % 4 for lane in range(16)))

    return _LanesType(lanes.dtype, 16)(lanes), emit


@_instruction
def row_sum(typing: Any, matrix: Any) -> Any:
    """The sum of a 4 × 4 matrix's rows. So `row_sum(repeated(vector) * matrix)` is `vector @ matrix`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        for half in (8, 4):
            halves = (_shuffled(builder, vector, range(first, first + half)) for first in (0, half))
            vector = builder.fadd(*halves, flags=_RELAXED)
        return vector

    return _LanesType(matrix.dtype, 4)(matrix), emit


@type_callable(operator.getitem)
def _type_lane(context: Any) -> Any:
    return lambda lanes, lane: lanes.dtype if isinstance(lanes, _LanesType) else None


@lower_builtin(operator.getitem, _LanesType, types.Integer)
def _lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(*values)


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    """Emit the instruction in place. With `overload`, each use would be compiled as a function of its own."""

    def result(one: Any, other: Any) -> Any:
        return next((kind for kind in (one, other) if isinstance(kind, _LanesType)), None)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*_as_lanes(context, builder, signature, values), flags=_RELAXED)

    for each in operators:
        type_callable(each)(lambda context: result)
        for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
            lower_builtin(each, *kinds)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)
