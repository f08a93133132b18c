"""The stated limits. Input past one is refused before memory is allocated for it."""

from decimal import Decimal

from priormerge.errors import LimitError

FILE_BYTES = 2 * 10**9
DECOMPRESSED_BYTES = 2 * 10**9
COLUMNS = 200_000
OBSERVATIONS = 10**15
LISTED_OBSERVATIONS = 10**8
MEASUREMENT = 1e140  # in size, where a spread is taken: its squares are summed
DENSE_COSTS = 5 * 10**7
DRAWS = 10**7
SEARCHED_PAIRS = 10**9  # of points in one transport problem in R^d, where no costs are stored
DRAWN_ATOMS = 2 * 10**8
DENSE_ATOMS = 200_000  # in two sets of draws under a metric; the work grows as their square
PAIRED_ATOMS = 2 * 10**9  # in R^d: the atoms of two draws, summed over all pairs
CLUSTER_PROBABILITIES = 50_000  # the largest n; the work grows as its square
CRM_CLUSTER_PROBABILITIES = 2_000  # the same for a general CRM
CURVE_POINTS = 10**6
PREDICTED_SIZES = 100
SWEPT_PRIORS = 10**5
EXTRAPOLATED_SIZES = 1000
SAMPLE_PAIRS = 10**6  # that are listed one by one
SWEPT_MIXTURES = 2_500
MIXTURE_OBSERVATIONS = 10**6
MIXTURE_DIMENSIONS = 32
MIXTURE_PRODUCTS = 2 * 10**8  # observations times d(d + 3)/2, under a normal kernel
MIXTURE_CLUSTERS = 30_000
ALLOCATIONS = 10**9  # chains times draws times observations
COCLUSTERED = 5_000  # the side of a co-clustering matrix
LATENT_TABLE = 3 * 10**7  # values of U times observations, in a mixture with general jumps


def refuse_above(limit: int, size: float, what: str, advice: str = "") -> None:
    """Raise LimitError if `size`, a number of `what`, is above `limit`."""
    if size > limit:
        shown = f"{size:,.0f}" if size < 1e21 else f"{Decimal(size):.2e}"
        raise LimitError(f"{shown} {what} is past the limit of {limit:,}. {advice}".strip())
