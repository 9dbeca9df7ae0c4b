"""Spreading work over threads."""

import threading

import pytest

from nig_gis.core import kernels


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setattr(kernels, "_threads", 2)


def test_results_keep_their_order_and_inner_maps_keep_to_their_thread():
    both = threading.Barrier(2, timeout=30)

    def outer(number):
        both.wait()
        inner = kernels.thread_map(lambda _: threading.get_ident(), range(5))
        return number, set(inner) == {threading.get_ident()}

    assert kernels.thread_map(outer, range(6)) == [(number, True) for number in range(6)]


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_in_either_thread_is_raised_and_leaves_the_pool_usable(in_caller):
    both, caller = threading.Barrier(2, timeout=30), threading.get_ident()

    def fail(_):
        both.wait()
        if (threading.get_ident() == caller) == in_caller:
            raise LookupError("no such thing")

    with pytest.raises(LookupError, match="no such thing"):
        kernels.thread_map(fail, range(2))
    assert sorted(kernels.thread_map(lambda _: both.wait(), range(2))) == [0, 1]
