"""Order on the GPU: the input is still being made when Corrie is called, and the result is used at once."""

import corrie
import numpy as np
import pytest
from libraries import Library, grid, noise
from numpy.testing import assert_allclose

A = grid(40)
X = noise(1600)

SPIN = 'extern "C" __global__ void spin() { for (long long t = clock64(); clock64() - t < 40000000;); }'


@pytest.fixture(params=["cupy", "torch"])
def gpu(request):
    library = Library(request.param, "cuda")
    cuda = library.module.cuda
    if request.param == "cupy":
        spin = library.module.RawKernel(SPIN, "spin")
        library.delay, library.stream = lambda: spin((1,), (1,), ()), lambda: cuda.Stream(non_blocking=True)
        library.using = lambda stream: stream
    else:
        library.delay, library.stream, library.using = lambda: cuda._sleep(40_000_000), cuda.Stream, cuda.stream
    return library


@pytest.mark.parametrize("made", ["on the host", "on the default stream", "on this stream", "on another stream"])
def test_late_inputs_and_early_readers(gpu, made):
    stream, other = gpu.stream(), gpu.stream()
    if made.endswith("stream") and "default" not in made:
        with gpu.using(stream if "this" in made else other):
            matrix = corrie.Matrix(gpu.sparse(A))
    else:
        matrix = corrie.Matrix(A if "host" in made else gpu.sparse(A), device="cuda")
    solver = corrie.Solver(matrix, "cholesky")
    with gpu.using(stream):
        for scale in (1, 2):  # the first round also loads the kernels, which waits for the whole device
            source, x = gpu.array(X), gpu.array(np.zeros(1600))
            gpu.delay()
            x += scale * source
            b = matrix @ x
            x *= 0
            gpu.delay()
            b *= 3
            assert_allclose(gpu.numpy(solver.solve(b).x + 1), 3 * scale * X + 1, atol=1e-9)


def test_callbacks_work_on_the_contexts_stream(gpu):
    stream, target = gpu.stream(), gpu.array([1.0, 2, 3])

    def fun(x):
        gpu.delay()
        return x - target

    for context in (corrie.Context("cuda"), corrie.Context("cuda", stream=stream)):
        result = corrie.least_squares(fun, target * 0, lambda x: gpu.array(np.eye(3)), context=context)
        assert_allclose(gpu.numpy(result.x), [1, 2, 3])


def test_a_cpu_solver_refuses_gpu_arrays(gpu):
    with pytest.raises(corrie.InputError, match="device='cuda:0'"):
        corrie.Solver(A, device="cpu").solve(gpu.array(X))


def test_tensors_that_track_gradients(device):
    library = Library("torch", device)
    b = library.array(A @ X).requires_grad_()
    assert_allclose(library.numpy(corrie.solve(A, b, "cholesky").x), X)


def test_beside_other_blas_and_openmp(library):
    """Each library's threads work between Corrie's, and the answers do not change."""
    matrix, dense = corrie.generate("grid3d-16"), library.array(noise(300, 300))
    b, product = noise(4096), library.numpy(dense @ dense)
    first = corrie.solve(matrix, b, "cholesky", device=library.device).x
    assert_allclose(library.numpy(dense @ dense), product)
    np.testing.assert_array_equal(corrie.solve(matrix, b, "cholesky", device=library.device).x, first)
    assert_allclose(matrix @ first, b, atol=1e-9)
