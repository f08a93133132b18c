"""How often `check` rejects a true prior, and how often the intervals of `implications` hold."""

import argparse

import numpy as np

import priormerge as pm

# A true prior, the fit that holds it, and the number of observations.
CASES = [
    ("dp(alpha=5)", "dp(fit)", 2000),
    ("dp(alpha=3000)", "dp(fit)", 300),
    ("py(theta=5, sigma=0.5)", "py(fit)", 200),
    ("py(theta=50, sigma=0.9)", "py(fit)", 2000),
    ("py(theta=1000, sigma=0.2)", "py(fit)", 10**6),
    ("ngg(alpha=46, sigma=0.67)", "ngg(fit)", 1000),
]
FOLD = 9


def trial(truth, fit, n, rng):
    """Is the truth rejected, or its fit? Does the fit's interval hold, with and without doubt?"""
    data, later = pm.parse_prior(truth).posterior().futures([n, (FOLD + 1) * n], rng)
    fitted = pm.parse_prior(fit, data)
    found = pm.implications([fitted, str(fitted)], data, FOLD * n, rng=rng).predictions
    intervals = [each.new_values_interval for each in found]
    held = [low <= later.k - data.k <= high for low, high in intervals]
    return pm.check(truth, data, rng=rng).is_rejected, found[0].is_rejected, *held


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    trials, rng = parser.parse_args().trials, np.random.default_rng(0)
    print("| Truth | n | It is rejected | Its fit is | Intervals hold | With fixed parameters |")
    print("|---|---|---|---|---|---|")
    for truth, fit, n in CASES:
        shares = np.mean([trial(truth, fit, n, rng) for _ in range(trials)], axis=0)
        print(f"| `{truth}` | {n:,} | " + " | ".join(f"{x:.0%}" for x in shares) + " |", flush=True)


if __name__ == "__main__":
    main()
