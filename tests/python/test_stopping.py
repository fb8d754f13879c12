"""Exceptions, signals, threads and the lives of objects."""

import ctypes
import gc
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import corrie
import numpy as np
import pytest
import scipy.sparse
from libraries import DECAY, decay_tables, grid, noise
from numpy.testing import assert_allclose, assert_array_equal

A = grid(12)
B = noise(144)


class MineError(Exception):
    pass


def raising_after(count, function):
    calls = []

    def wrapped(*arguments):
        calls.append(None)
        if len(calls) > count:
            raise MineError(len(calls))
        return function(*arguments)

    return wrapped


@pytest.mark.parametrize("count", [0, 1, 3])
@pytest.mark.parametrize(
    "run",
    [
        lambda f, d: corrie.solve(corrie.Matrix.from_callbacks(A.shape, f(A.dot)), B),
        lambda f, d: corrie.solve(A, B, preconditioner=f(np.copy)),
        lambda f, d: corrie.solve(A, noise(144, 5), "cg", progress=f(lambda step: False), device=d),
        lambda f, d: corrie.fit(DECAY, decay_tables(), progress=f(lambda step: False), device=d),
        lambda f, d: corrie.least_squares(f(np.sin), [1.0, 2], device=d),
        lambda f, d: corrie.root(np.tanh, [1.0, 0.5], jac=f(lambda x: np.diag(np.cosh(x) ** -2)), device=d),
    ],
)
def test_a_callbacks_exception_arrives_and_ends_the_calls(device, run, count):
    with pytest.raises(MineError, match=f"^{count + 1}$"):
        run(lambda function: raising_after(count, function), device)


def test_cancelling_keeps_the_best_values_and_the_problem_goes_on(device):
    problem, seen = corrie.Problem(DECAY, decay_tables(), device=device), []
    result = problem.solve(progress=lambda step: seen.append(problem["p"]) or step.iteration == 2)
    assert (result.status, result.iterations) == ("cancelled", 2)
    assert_array_equal(result["p"], seen[-1])
    with pytest.raises(RuntimeError, match="callback used the context"):
        problem.solve(progress=lambda step: problem.solve())
    assert problem.solve().success


@pytest.mark.parametrize("progress", [None, lambda step: False])
def test_ctrl_c_stops_a_long_solve_while_other_threads_run(device, progress):
    """Uninterrupted, this is 20 solves of 100,000 steps each."""
    size = 200_000
    line = scipy.sparse.diags([-1.0, 2, -1], [-1, 0, 1], (size, size), "csr")
    solver = corrie.Solver(line, "cg", tolerance=1e-5, progress=progress, device=device)
    b = np.broadcast_to(1.0, (size, 20))
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        solver.solve(b)
    signal.signal(signal.SIGINT, previous)
    assert solver.solve(np.zeros(size)).success


def test_threads_share_a_solver_or_have_their_own(device):
    shared = corrie.Solver(A, "cg", device=device)
    expected = [shared.solve(B * k).x for k in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(lambda k: shared.solve(B * k).x, range(16))), expected)
        assert_array_equal(list(pool.map(lambda k: corrie.solve(A, B * k, "cg", device=device).x, range(16))), expected)


def test_objects_go_in_any_order_and_free_their_memory(device):
    context = corrie.Context(device)
    corrie.solve(A, B, context=context)
    idle = context.info.memory_in_use
    solver = corrie.Solver(A, "cholesky", context=context)
    solver.matrix.close()
    assert_allclose(A @ solver.solve(B).x, B)
    assert context.info.memory_in_use > idle
    solver.cycle = solver
    del solver
    gc.collect()
    assert context.info.memory_in_use == idle

    doomed = [corrie.Matrix(A, context=context)]
    with corrie.Solver(A, "cg", context=context, progress=lambda step: doomed.clear()) as solver:
        context.wait()
        context.close()
        assert solver.solve(B).success
    assert not doomed
    with pytest.raises(ValueError, match="closed"):
        solver.solve(B)
    with pytest.raises(TypeError, match="pickled"):
        pickle.dumps(corrie.Matrix(A))


def test_results_can_be_pickled():
    assert_array_equal(pickle.loads(pickle.dumps(corrie.solve(A, B))).x, corrie.solve(A, B).x)


class CountingAllocator:
    def __init__(self, allowed):
        self.allowed, self.blocks = allowed, {}

    def allocate(self, size, on_device, stream):
        self.allowed -= 1
        if self.allowed < 0:
            raise MineError
        block = ctypes.create_string_buffer(size + 64)
        address = -(-ctypes.addressof(block) // 64) * 64
        self.blocks[address] = block
        return address

    def release(self, address, size, on_device, stream):
        del self.blocks[address]


def test_an_allocator_that_raises_at_each_call_in_turn_leaks_nothing():
    for allowed in range(10_000):
        allocator, result = CountingAllocator(allowed), None
        try:
            with corrie.Context("cpu", allocator=allocator) as context:
                result = corrie.solve(A, B, "cg", context=context)
        except MineError:
            pass
        if allocator.blocks:
            gc.collect()
        assert not allocator.blocks
        if result:
            break
    assert allowed > 3
    assert result.success


def test_objects_in_a_garbage_cycle_go_before_their_context():
    """A kept exception makes such a cycle of the frames that hold them."""
    solver, order = corrie.Solver(A, "cholesky"), []
    cycle = [solver._handle, solver.matrix._handle, solver._handle.gate]
    for k, held in enumerate(cycle):
        held._destroy = lambda address, k=k, destroy=held._destroy: (order.append(k), destroy(address))
    cycle.append(cycle)
    del solver, held, cycle
    for _ in range(3):
        gc.collect()
    assert order == [0, 1, 2]
