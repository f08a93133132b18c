from priormerge.transport.compiled import kernel


def test_a_function_with_nowhere_to_cache_still_runs():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # no file, so Numba finds no cache directory
    assert kernel(namespace["double"])(21) == 42
