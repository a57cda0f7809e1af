import threading

import pytest
from threadpoolctl import threadpool_limits

from gwsift.threads import _blas, blas_on_one_thread, one_thread


def limits():
    """Those of NumPy and SciPy. Other packages may load a BLAS of their own."""
    return {one["num_threads"] for one in _blas().info()}


@pytest.fixture(autouse=True)
def three_threads():
    _blas()  # Loads SciPy's BLAS, so that the limit below holds for it too.
    with threadpool_limits(3, "blas"):
        yield


def test_a_call_runs_on_one_thread_and_puts_the_limit_back_even_if_it_fails():
    assert one_thread(limits)() == {1}
    with pytest.raises(ZeroDivisionError):
        one_thread(lambda: 1 / 0)()
    assert limits() == {3}


def test_an_inner_call_leaves_the_outer_one_on_one_thread():
    with blas_on_one_thread():
        with blas_on_one_thread() as allowed:
            pass
        assert (allowed, limits()) == (3, {1})
    assert limits() == {3}


def test_calls_that_overlap_in_two_threads_put_the_limit_back():
    entered, left = threading.Event(), threading.Event()

    @one_thread
    def outlasting():
        entered.set()
        left.wait()

    other = threading.Thread(target=outlasting)
    with blas_on_one_thread():
        other.start()
        entered.wait()
    left.set()
    other.join()
    assert limits() == {3}
