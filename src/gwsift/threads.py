"""Threads. gwsift's matrices are small, so BLAS's own only wait, above all on a busy machine."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from importlib import import_module
from typing import ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

P = ParamSpec("P")
T = TypeVar("T")

_allowed: ContextVar[int] = ContextVar("allowed", default=0)
_lock = threading.Lock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


@cache
def _blas() -> ThreadpoolController:
    """NumPy's and SciPy's libraries. Finding them takes 3 ms, and limiting them a hundredth."""
    import_module("scipy.linalg")
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def blas_on_one_thread() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number of threads that the caller allowed it.

    Most builds have one limit for the whole process. A limit that is one already may be another
    Python thread's doing, so it is left alone: putting it back later would undo that thread's.
    """
    with ExitStack() as stack:
        with _lock:
            found = [library.num_threads or 1 for library in _blas().lib_controllers]
            if max(found, default=1) > 1:
                stack.enter_context(_blas().limit(limits=1))
        allowed = _allowed.get() or min(found, default=os.cpu_count() or 1)
        stack.callback(_allowed.set, _allowed.get())
        _allowed.set(allowed)
        yield allowed


def one_thread(function: Callable[P, T]) -> Callable[P, T]:
    """Run a function with BLAS on one thread. That also fixes how sums round."""

    @wraps(function)
    def limited(*arguments: P.args, **options: P.kwargs) -> T:
        with blas_on_one_thread():
            return function(*arguments, **options)

    return limited
