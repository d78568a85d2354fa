"""Hands numpy arrays to C, and ties C objects to what they borrow."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from appliance.errors import UserError
from native._decoder import ffi, lib

Pointer = Any
_C_TYPES = {"int8": "int8_t", "uint8": "uint8_t", "int16": "int16_t", "int32": "int32_t", "float32": "float"}
# Held from outside, as the garbage collector finalises the members of a cycle in any order.
_on_loan: dict[Pointer, object] = {}


def pointer(array: NDArray[Any], c_type: str | None = None) -> Pointer:
    """C's view of a contiguous array. Once it is copied into a struct, the caller must keep the array alive."""
    return ffi.from_buffer(f"{c_type or _C_TYPES[array.dtype.name]}[]", array)


def owned(made: Pointer, free: Callable[[Pointer], None], *borrowed: object) -> Pointer:
    """The result of a C constructor, freed with its last reference, and never after what it has borrowed."""
    if made == ffi.NULL:
        raise ValueError("the decoder refused it")
    _on_loan[made] = borrowed

    def release(dying: Pointer) -> None:
        _kept_until_freed = _on_loan.pop(dying)
        free(dying)

    return ffi.gc(made, release)


def usable_kernels() -> dict[str, Pointer]:
    """By name, the fastest first."""
    found: dict[str, Pointer] = {}
    while (kernels := lib.tr_kernels_at(len(found))) != ffi.NULL:
        found[ffi.string(lib.tr_kernels_name(kernels)).decode()] = kernels
    return found


def chosen_kernels() -> str:
    usable = usable_kernels()
    name = os.environ.get("TIPRING_KERNELS") or next(iter(usable))
    if name not in usable:
        raise UserError(f"TIPRING_KERNELS is {name!r}, but this processor can run only {', '.join(usable)}")
    return name


def kernels_named(name: str | None = None) -> Pointer:
    """With no name, the chosen ones."""
    return usable_kernels()[name or chosen_kernels()]
