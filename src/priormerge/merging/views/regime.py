"""The view of curves that follow a law for the number of clusters."""

import math
from collections import defaultdict
from functools import partial

from priormerge import digits
from priormerge.distances.result import Distance
from priormerge.merging.curve import Curve
from priormerge.merging.regime import Regimes
from priormerge.merging.views import curves as along_n
from priormerge.merging.views.compare import curve_record
from priormerge.report import text
from priormerge.report.document import Picture, Section, Table
from priormerge.report.view import Context, Record, View


class RegimesView(View[Regimes]):
    """The end of each regime's curve, and its slopes beside theory."""

    title = "How fast do the posteriors merge?"

    @property
    def distance(self) -> Distance | None:
        last = self.result.regimes[0].curve.last
        return None if last.space == "labels" else last

    def answer(self, context: Context) -> list[str]:
        courses = defaultdict(list)
        for each in self.result.regimes:
            if not math.isnan(each.rate.slope):
                course = f"n^{digits.slope(each.rate.slope)} with k = {each.k}"
                if each.rate.slope_to < each.curve.last.n:
                    course += f" (up to n = {each.rate.slope_to:.2g}, past which rounding shows)"
                courses[context.names.both(each.curve.priors)].append(course)
        return [
            f"For {whose}, the upper bound on the distance ends up moving like "
            f"{text.listed(found)}."
            for whose, found in courses.items()
        ] or ["No rate can be measured from these sizes."]

    def sections(self, context: Context) -> list[Section]:
        regimes, names = self.result.regimes, context.names
        rows, by_pair = [], defaultdict[str, dict[str, Curve]](dict)
        for regime in regimes:
            last, rate, pair = regime.curve.last, regime.rate, regime.curve.priors
            bounds = digits.down(last.lower), digits.up(last.upper)
            slopes = map(digits.slope, (rate.slope, rate.adapted_slope, rate.theoretical_slope))
            adapted = digits.known(last.adapted, last.error)
            until = f"{rate.slope_to:.2g}"
            rows.append([names.pair(pair), regime.k, *bounds, adapted, until, *slopes])
            by_pair[names.legend(pair)][f"k = {regime.k}"] = regime.curve
        columns = ["pair", "k", "lower", "upper", "W_AD", "to n", "slope", "W_AD slope", "bound"]
        end = max(each.curve.last.n for each in regimes)
        early = {each.k: each.curve.last.n for each in regimes if each.curve.last.n < end}
        ends = [f"{end:,}", *(f"at {n:,} for k = {k}" for k, n in early.items())]
        note = (
            f"The bounds are at n = {text.listed(ends)}. The log-log slopes, of the upper "
            "bound and of W_AD, are measured over the last decade that is clear of rounding, which "
            'ends at "to n". "bound" is the slope of theory\'s upper bound for large n, at the '
            "growth of k over that decade: the distance may fall faster."
        )
        pictures = [
            Picture(partial(along_n.curves, curves, names=names, title=whose), along_n.BRACKETS)
            for whose, curves in by_pair.items()
        ]
        pictures += [
            Picture(
                partial(along_n.terms, curve, names=names, title=f"{whose}\n{law}"),
                along_n.TERMS,
                is_detail=True,
            )
            for whose, curves in by_pair.items()
            for law, curve in curves.items()
            if curve.last.has_adapted
        ]
        return [Section("Regimes", [Table(columns, rows, ["pair", "k"]), note], pictures)]

    def record(self, context: Context) -> Record:
        regimes = [
            {"priors": each.curve.priors, "regime": each.k}
            | {"rate": each.rate, "curve": curve_record(each.curve)}
            for each in self.result.regimes
        ]
        return {"regimes": regimes}
