"""SciPy's sparse matrices and pandas' objects as operands. Neither library is imported here."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from isingc.errors import ModelError
from isingc.ir.op import Op, check_shape, positions
from isingc.model.arithmetic import const, gather, multiply, reshaped, total


def is_sparse(value: Any) -> bool:
    """Whether it is one of SciPy's sparse arrays or matrices."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def is_sparse_matrix(value: Any) -> bool:
    """Whether it is of SciPy's older kind, for which `*` is the matrix product."""
    return is_sparse(value) and isinstance(value, sys.modules["scipy.sparse"].spmatrix)


def densified(matrix: Any) -> Op:
    """For the operators whose result has an element for each of its own."""
    check_shape(matrix.shape)
    return const(matrix.toarray())


def multiply_sparse(matrix: Any, x: Op, on_left: bool) -> Op:
    """`matrix @ x` or `x @ matrix`, in time and memory that follow the stored entries."""
    shapes = (matrix.shape, x.shape) if on_left else (x.shape, matrix.shape)
    if len(x.shape) not in (1, 2) or shapes[0][-1] != shapes[1][0]:
        raise ModelError(
            "cannot multiply shapes {} and {} with `@`".format(*map(list, shapes)),
            hint="the left side's last axis must match the right side's first, and neither may have over two",
        )
    rows = (matrix.reshape(1, -1) if matrix.ndim == 1 else matrix if on_left else matrix.T).tocsr(copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    vectors = np.atleast_2d(positions(x.shape).T if on_left else positions(x.shape))
    check_shape((len(vectors), rows.nnz))
    terms = multiply(gather((x,), vectors[:, rows.indices]), const(rows.data))
    # A sum runs along an axis, so the rows are added up in batches of one length.
    lengths, sums, places = np.diff(rows.indptr), [], np.empty((len(vectors), rows.shape[0]), np.int64)
    start = 0
    for length in np.unique(lengths).tolist():
        batch = np.flatnonzero(lengths == length)
        picked = rows.indptr[batch, None] + np.arange(length) + rows.nnz * np.arange(len(vectors))[:, None, None]
        sums.append(total(gather((terms,), picked)))
        places[:, batch] = start + positions(sums[-1].shape)
        start += sums[-1].size
    product = gather(tuple(sums), places.T if on_left else places) if sums else const(places.T if on_left else places)
    return reshaped(product, (*shapes[0][:-1], *shapes[1][1:]))


def take_over_pandas_dot(kind: type) -> None:
    """Makes `frame @ expression` come to the expression, as pandas' other operators do.

    Its `@` ignores `__pandas_priority__`, and would multiply by position whatever the keys. For any other operand,
    it stays as it was.
    """
    pandas = sys.modules.get("pandas")
    if pandas is None or getattr(pandas.Series.dot, "defers_to", None) is kind:
        return

    def deferring(dot: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        @functools.wraps(dot)
        def method(self: Any, other: Any) -> Any:
            return other.__rmatmul__(self) if isinstance(other, kind) else dot(self, other)  # type: ignore[attr-defined]

        method.defers_to = kind  # type: ignore[attr-defined]
        return method

    for owner in (pandas.Series, pandas.DataFrame):
        owner.dot = deferring(owner.dot)
