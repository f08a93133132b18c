import sys
from importlib import import_module
from pathlib import Path

import pytest

from priormerge.mixtures.sampler.inlining import teach_methods
from priormerge.numerics.compiled import compiled


def test_a_function_with_nowhere_to_cache_still_runs():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # no file, so Numba finds no cache directory
    assert compiled(namespace["double"])(21) == 42


@pytest.mark.slow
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


FILES = {
    "constants.py": "SHIFT = 1",
    "helper.py": "from priormerge.numerics.compiled import compiled\n"
    "from constants import SHIFT\n"
    "@compiled\ndef shifted(x): return x + SHIFT + 10",
    "own.py": "from typing import NamedTuple\n"
    "class Own(NamedTuple):\n    x: int\n    def value(self): return self.x + 100",
    "emitted.py": "from numba.extending import intrinsic\n"
    "@intrinsic\ndef plus(_, x): return x(x), lambda _, to, __, x: to.add(x[0], x[0].type(1000))",
    "unrelated.py": "OTHER = 1",
    "caller.py": "from priormerge.mixtures.sampler.inlining import bare\n"
    "import emitted, helper, unrelated\n"
    "@bare\ndef run(own): return emitted.plus(helper.shifted(own.value()))",
}


@pytest.mark.parametrize(
    ("edited", "expected"),
    list(zip(FILES, [1112, 1121, 1211, 2111, 1111], strict=False)),
)
@pytest.mark.slow
def test_only_an_edit_of_what_was_compiled_in_renews_the_cache(
    tmp_path, monkeypatch, edited, expected
):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run():
        try:
            own, caller = import_module("own").Own(0), import_module("caller").run
            teach_methods(own)
            return caller(own), bool(caller.stats.cache_hits)
        finally:
            for name in FILES:
                del sys.modules[name.removesuffix(".py")]

    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    assert run() == (1111, False)
    (tmp_path / edited).write_text(FILES[edited].replace("1", "2"))
    assert run() == (expected, edited == "unrelated.py")
