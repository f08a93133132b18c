"""The view of the number of clusters that priors expect."""

import math

from priormerge import digits
from priormerge.files.words import counted
from priormerge.report import text
from priormerge.report.document import Section, Table
from priormerge.report.view import Context, Record, View
from priormerge.species.fit import ClusterCounts

# Cluster numbers less likely than this under every prior are left to the CSV and the JSON.
_LEAST_PROBABILITY = 1e-3
_SHOWN_ROWS = 12


class ClustersView(View[ClusterCounts]):
    """The number of clusters that each prior expects, and its law."""

    def answer(self, context: Context) -> list[str]:
        result = self.result
        parts = [
            f"{digits.amount(expected[-1])} under {context.names.spoken(prior)}"
            for prior, expected in zip(result.choice.priors, result.expected, strict=True)
        ]
        return [
            f"Among {counted(result.sizes[-1], 'observation')}, the expected number of clusters "
            f"is {text.listed(parts)}."
        ]

    def sections(self, context: Context) -> list[Section]:
        result, names = self.result, context.names
        letters = [letter for letter, _ in names.key]
        rows = [
            [
                f"{n:,}",
                *(digits.amount(value) if value >= 1000 else f"{value:.2f}" for value in values),
            ]
            for n, *values in zip(result.sizes, *result.expected, strict=True)
        ]
        sections = [
            Section("Expected clusters among n observations", [Table(["n", *letters], rows)])
        ]
        if result.probabilities:
            rows = [
                [f"{k:,}", *map(digits.chance, chances)]
                for k, chances in enumerate(zip(*result.probabilities, strict=True), start=1)
                if max(chances) >= _LEAST_PROBABILITY
            ]
            note = f"Rows under {_LEAST_PROBABILITY} are left out here, but not from the CSV."
            title = f"Probability of k clusters among {result.sizes[-1]:,} observations"
            spread = range(0, len(rows), math.ceil(len(rows) / _SHOWN_ROWS) or 1)
            sections.append(Section(title, [Table(["k", *letters], rows, key_rows=spread), note]))
        return sections

    def record(self, context: Context) -> Record:
        return {"clusters": self.rows()}
