"""A comparison over many samples, arranged by pair of priors."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

from priormerge.analysis.samples import Sample, SampleComparison, SamplePair
from priormerge.report.text import letter


def with_pooled(result: SampleComparison) -> list[Sample]:
    """The samples, and then the pooled data if there are any."""
    return [*result.samples, *filter(None, [result.pooled])]


def by_pair(samples: Iterable[Sample]) -> dict[str, list[tuple[Sample, SamplePair]]]:
    """For 'A vs B' and so on, each sample's result. Letters go by position: fits differ."""
    found = defaultdict(list)
    for sample in samples:
        letters = map(letter, range(len(sample.choice.priors) if sample.choice else 0))
        for names, pair in zip(combinations(letters, 2), sample.pairs, strict=True):
            found[" vs ".join(names)].append((sample, pair))
    return dict(found)


def is_chosen_by_sample(result: SampleComparison) -> bool:
    """Whether the samples have priors of their own."""
    first, *rest = (sample.choice.priors for sample in with_pooled(result) if sample.choice)
    return any(priors != first for priors in rest)


def fullest(result: SampleComparison) -> Sample:
    """The pooled data, or else the largest sample that has a result."""
    return max((each for each in with_pooled(result)[::-1] if each.pairs), key=lambda each: each.n)
