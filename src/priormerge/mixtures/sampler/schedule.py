"""How long to sample. Work is counted in rough nanoseconds, so that a seed fixes the result."""

import math
from dataclasses import dataclass

import numpy as np

from priormerge.checks import whole_number
from priormerge.errors import InputError

_WORK, _MOST_SHARES = 6e9, 7


@dataclass(frozen=True)
class Schedule:
    """How long to sample: see `Mixture.posterior`. So many `models` share the default work."""

    draws: int | None = None
    chains: int = 4
    thin: int = 1
    warmup: int | None = None
    jobs: int | None = None
    models: int = 1

    def __post_init__(self) -> None:
        for name, least in {"draws": 1, "chains": 1, "thin": 1, "warmup": 0}.items():
            if (value := getattr(self, name)) is not None or name in ("chains", "thin"):
                object.__setattr__(self, name, whole_number(name, value, least))
        if self.jobs is not None and (not isinstance(self.jobs, int | np.integer) or not self.jobs):
            raise InputError(
                f"jobs must be a number of threads, or -1 for every core, not {self.jobs!r}."
            )

    def kept(self, n: int, d: int = 1) -> int:
        """The draws that each chain keeps: by default, fewer where each costs more."""
        return self.draws or 2 * int(np.clip(min(self._sweeps(n, d) / 8, 4e6 / n), 64, 1250))

    def dropped(self, n: int, d: int) -> int:
        """The sweeps of the warm-up."""
        least = min(np.clip(4 * math.sqrt(n), 200, 600), max(self._sweeps(n, d) / 3, 120))
        usual = max(int(least), self.kept(n, d) * self.thin // 10)
        return usual if self.warmup is None else self.warmup

    def work(self, n: int, d: int) -> float:
        """What one model may spend for each `thin`, unless `draws` is set."""
        size = np.clip(max(n / 300, (d / 13) ** 2), 1, 6.5) * max(1, n / 1e4)
        return _WORK * size / min(self.models, _MOST_SHARES)

    def _sweeps(self, n: int, d: int) -> float:
        """About how many that buys for each of four chains."""
        return self.work(n, d) / (4 * (n * (100 + 110 * d) + 30 * d**3))

    @property
    def threads(self) -> int:
        from joblib import cpu_count

        return min(self.chains, self.jobs if self.jobs and self.jobs > 0 else cpu_count())
