"""NumPy's side of the everyday programs, in the current folder.

"run PROGRAM NAME..." prints the seconds from reading each NAME.npy to a synced numpy.npy. "compare TIES" exits with 1
if out.npy differs from numpy.npy in more than that share of its elements.
"""

import ast
import os
import sys
import time
from typing import Any

import numpy as np

# Sums of float32 differ this much between orders of summation, as a share of the result's usual magnitude.
TOLERANCE = 2e-3
STEP = 1 << 22


def run(program: str, *names: str) -> None:
    statements = ast.parse(program)
    last = statements.body.pop()
    assert isinstance(last, ast.Expr)
    scope: dict[str, Any] = vars(np) | {"sliding_window_view": np.lib.stride_tricks.sliding_window_view}
    started = time.perf_counter()
    scope |= {name: np.load(f"{name}.npy") for name in names}
    exec(compile(statements, "program", "exec"), scope)
    result = eval(compile(ast.Expression(last.value), "program", "eval"), scope)
    with open("numpy.npy", "wb") as file:
        np.save(file, np.asarray(result, order="C"))
        file.flush()
        os.fsync(file.fileno())
    print(time.perf_counter() - started)


def differences(ours: Any, theirs: Any) -> int:
    if theirs.dtype.kind != "f":
        return int(np.count_nonzero(ours != theirs))
    usual = float(np.abs(np.nan_to_num(theirs)).mean(dtype="float64"))
    return int(np.count_nonzero(~np.isclose(ours, theirs, TOLERANCE, TOLERANCE * usual + 1e-6, equal_nan=True)))


def compare(ties: str) -> None:
    ours, theirs = (np.load(name, mmap_mode="r") for name in ("out.npy", "numpy.npy"))
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        sys.exit(f"the result is {ours.dtype} {ours.shape}, and NumPy's {theirs.dtype} {theirs.shape}")
    ours, theirs = ours.reshape(-1), theirs.reshape(-1)
    wrong = sum(differences(ours[at : at + STEP], theirs[at : at + STEP]) for at in range(0, ours.size, STEP))
    if wrong > float(ties) * ours.size:
        sys.exit(f"{wrong} of the result's {ours.size} elements differ from NumPy's")


if __name__ == "__main__":
    if sys.argv[1] == "run":
        run(*sys.argv[2:])
    else:
        compare(*sys.argv[2:])
