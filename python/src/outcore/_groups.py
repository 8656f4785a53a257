"""Turns a loop over groups back into one pass.

xarray's `groupby` and `resample` select each group, reduce it, and join the results. Run like that, every group
would read the chunks that it touches. So an array remembers that it is some rows of another, or a reduction of such rows,
and a join of those reductions becomes one `groupby`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outcore._chunks import Shape
from outcore._session import Value

_MOST_ROWS = 1 << 24  # their labels are made in memory
_REDUCTIONS = {prefix + name for name in "sum prod mean var std min max median".split() for prefix in ("", "nan")} | {"all", "any"}
_ELEMENTWISE = {"where", "astype", "zeros_like", "full_like", "isnan", "logical_not", "invert", "abs", "square"}
_UNIT_AXES = {"expand_dims", "reshape", "broadcast_to", "squeeze"}
_WHOLE = slice(None)


@dataclass(frozen=True)
class Step:
    """An elementwise function of whole arrays, which is applied only if it turns out to be needed."""

    function: str
    arguments: tuple[Any, ...]
    keywords: tuple[tuple[str, Any], ...]


@dataclass(frozen=True, eq=False)
class Rows:
    """The array is these indices along an axis of a whole one."""

    whole: Value | Step
    axis: int
    length: int
    indices: range | NDArray[Any]


@dataclass(frozen=True, eq=False)
class Reduced:
    """The array is a reduction of some rows along their axis, apart from axes of length 1."""

    rows: Rows
    reduction: Step


type Recipe = Rows | Reduced | None


def is_whole(item: Any) -> bool:
    return item is Ellipsis or isinstance(item, slice) and item == _WHOLE


def of_index(value: Value, recipe: Recipe, key: tuple[Any, ...]) -> Recipe:
    """Returns the recipe of value[key]."""
    if isinstance(recipe, Reduced) and all(item is None or is_whole(item) for item in key):
        return recipe
    chosen = [i for i, item in enumerate(key) if not is_whole(item)]
    if len(chosen) != 1 or any(item is Ellipsis for item in key[: chosen[0]]):
        return None
    axis, item = chosen[0], key[chosen[0]]
    if isinstance(item, slice) and all(isinstance(bound, int | np.integer | None) for bound in (item.start, item.stop, item.step)):
        return Rows(value, axis, value.shape[axis], range(*item.indices(value.shape[axis])))
    if isinstance(item, np.ndarray | list) and len(np.shape(item)) == 1 and len(item) <= _MOST_ROWS:
        indices = np.array(item)
        return Rows(value, axis, value.shape[axis], indices) if indices.dtype.kind in "iu" else None
    return None


def of_call(function: str, arguments: Sequence[Any], keywords: dict[str, Any], shape: Shape) -> Recipe:
    """Returns the recipe of a call's result, which has some shape, given that its first argument has a recipe."""
    first = arguments[0]
    recipe = first._recipe
    if isinstance(recipe, Reduced):
        return recipe if function in _UNIT_AXES and _without_units(shape) == _without_units(first.shape) else None
    if function in _REDUCTIONS and len(arguments) == 1 and keywords.keys() <= {"axis", "ddof", "keepdims"}:
        axes = keywords.get("axis", 0 if first.ndim == 1 else None)
        axis = axes[0] if isinstance(axes, tuple) and len(axes) == 1 else axes
        if isinstance(axis, int) and axis % first.ndim == recipe.axis and isinstance(keywords.get("ddof", 0), int | float):
            return Reduced(recipe, Step(function, (), tuple((name, n) for name, n in keywords.items() if name == "ddof")))
    elif function in _ELEMENTWISE and shape == first.shape:
        operands = []
        for argument in (*arguments, *keywords.values()):
            rows = getattr(argument, "_recipe", None)
            if isinstance(rows, Rows) and rows.indices is recipe.indices:
                operands.append(rows.whole)
            elif _is_constant(argument):
                operands.append(argument)
            else:
                return None
        step = Step(function, tuple(operands[: len(arguments)]), tuple(zip(keywords, operands[len(arguments) :], strict=True)))
        return Rows(step, recipe.axis, recipe.length, recipe.indices)
    return None


def _is_constant(argument: Any) -> bool:
    """Says whether it is no array, and is the same wherever it compares equal: 0.0 and -0.0 are not."""
    return isinstance(argument, int | str | type | np.dtype)


def _without_units(shape: Shape) -> Shape:
    return tuple(n for n in shape if n != 1)


def joined(parts: Sequence[Any], axis: int, stacked: bool, wrap: Callable[[Value], Any], call: Callable[..., Any]) -> Any:
    """Returns one groupby for reductions that are stacked, or concatenated along an axis of length 1. Gives None for any others."""
    recipes = [part._recipe for part in parts if isinstance(getattr(part, "_recipe", None), Reduced)]
    if len(recipes) < max(len(parts), 2):
        return None
    rank = parts[0].ndim + stacked
    if not -rank <= axis < rank or not stacked and parts[0].shape[axis] != 1:
        return None
    kinds = {(r.rows.whole, r.rows.axis, r.reduction, part.shape, part._value.dtype) for r, part in zip(recipes, parts, strict=True)}
    rows, reduction = recipes[0].rows, recipes[0].reduction
    sizes = [len(r.rows.indices) for r in recipes]
    if len(kinds) > 1 or rows.length > _MOST_ROWS or 0 in sizes or 2 * sum(sizes) < rows.length:
        return None
    labels = np.full(rows.length, -1, np.min_scalar_type(-len(parts)))
    for label, recipe in enumerate(recipes):
        labels[recipe.rows.indices] = label
    if np.count_nonzero(labels >= 0) < sum(sizes):  # the groups overlap
        return None

    def built(node: Any) -> Any:
        if isinstance(node, Step):
            return call(node.function, *map(built, node.arguments), **{name: built(item) for name, item in node.keywords})
        return wrap(node) if isinstance(node, Value) else node

    groups = call("groupby", built(rows.whole), labels, reduction.function, axis=rows.axis, size=len(parts), **dict(reduction.keywords))
    others = parts[0].shape if stacked else np.delete(parts[0].shape, axis).tolist()
    return call("moveaxis", call("reshape", call("moveaxis", groups, rows.axis, 0), (len(parts), *others)), 0, axis)
