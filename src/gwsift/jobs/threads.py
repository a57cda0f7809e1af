"""The core's matrices are small: more threads only wait, above all on a busy machine."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from threadpoolctl import threadpool_limits

P = ParamSpec("P")
T = TypeVar("T")


def one_thread(function: Callable[P, T]) -> Callable[P, T]:
    """Run a function on one thread. That also fixes how sums round, and so a result's last bits."""

    @wraps(function)
    def limited(*arguments: P.args, **options: P.kwargs) -> T:
        with threadpool_limits(1):
            return function(*arguments, **options)

    return limited
