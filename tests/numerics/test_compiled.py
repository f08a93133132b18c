from pathlib import Path

import pytest

from priormerge.numerics.compiled import compiled


def test_a_function_with_nowhere_to_cache_still_runs():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # no file, so Numba finds no cache directory
    assert compiled(namespace["double"])(21) == 42


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_a_truncated_cache_is_rebuilt(tmp_path, files, kept):
    source = tmp_path / "doubling.py"
    source.write_text("def double(x): return 2 * x")
    namespace = {"__name__": "builtins"}
    exec(compile(source.read_text(), source, "exec"), namespace)

    def run():
        double = compiled(namespace["double"])
        assert double(21) == 42
        return double.stats

    (file,) = Path(run().cache_path).glob(files)
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert not run().cache_hits
    assert run().cache_hits
