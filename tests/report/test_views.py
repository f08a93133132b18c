"""What the frame gives every view."""

import json
import math
from dataclasses import replace

import pytest

import priormerge as pm
from priormerge.merging.compare import pair_distances
from priormerge.merging.regime import regimes_of
from priormerge.priors.prior import GammaFormPrior
from priormerge.questions.conclusions import Conclusion
from priormerge.report.composing import Composition, rows_of
from priormerge.report.document import Provenance
from priormerge.report.terminal import show
from priormerge.species.fit import ClusterCounts

pytestmark = pytest.mark.slow

CONCLUSIONS = {
    "new_values": Conclusion(0.6171, 0.0, 9.1, 0.2, title="the number of new labels"),
    "entropy": Conclusion(0.05004, title="entropy"),
    "simpson": Conclusion(1e-7, title="Simpson's index"),
    "clusters": Conclusion(0.052, 0.011, title="the number of clusters"),
    "unheard_of": Conclusion(math.nan, title="unheard of"),
}


@pytest.fixture
def printed(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def words(*results, details=False):
        show(Composition(results, Provenance()).document(), details)
        return " ".join(capsys.readouterr().out.split())

    return words


def record(*results):
    return json.loads(Composition(results, Provenance()).json_text({}))


class Outsider(GammaFormPrior):
    """A family that the package does not know, with no name or parameter like its own."""

    base, sigma = None, 0.3
    inner = pm.PitmanYor(theta=2, sigma=0.3)
    latent_law, new_value_odds = inner.latent_law, inner.new_value_odds
    log_partition_weight = inner.log_partition_weight
    expected_new_values = inner.expected_new_values

    def __str__(self):
        return "my $own <family>"


def test_a_family_from_outside_works_in_every_view(priors, data, printed):
    both = [Outsider(), priors[0]]
    choice = pm.choose_priors(both, data)
    results = [
        pm.compare(both, data, n=[3, 10]),
        pair_distances(choice, data, 0.02, 1.0),
        pm.forecast(*both, data, 0.1, futures=1),
        pm.implications(both, data, draws=20),
        pm.sweep(both[0], data, priors),
        pm.compare_samples(both, {"one": data}),
        pm.compare_allocations(both, [[1, 1, 2], [1, 2, 3]]),
        ClusterCounts.of(choice, [5], True),
        regimes_of(choice, ["2"], 5),
    ]
    for result in results:
        assert "A my $own <family>" in printed(result, details=True)
        assert record(result)["priors"][0] == "my $own <family>"
        assert "my $own <family>" in rows_of([result])[0].values()
    assert "my $own &lt;family&gt;" in pm.html_report(*results)


def test_the_answer_leads_and_the_terms_of_the_paper_are_details(comparison, printed):
    plain, full = printed(comparison), printed(comparison, details=True)
    assert plain.startswith("Answer The choice of prior changes the posterior.")
    page = pm.html_report(comparison)
    for term in ("W_AD", "jumps", "atoms", "slope"):
        assert term not in plain
        assert term in full
        assert term in page
    assert ("--details" in plain, "--details" in full) == (True, False)


def test_the_gap_in_shares_is_that_of_the_unseen_labels(data, printed):
    priors = [pm.DirichletProcess(alpha=alpha) for alpha in (4, 51)]
    # With n = 46 these keep 8% and 52.6% for unseen labels, and share out the rest alike.
    words = printed(pm.compare(priors, data, n=[]))
    assert "up to 45 percentage points" in words


def test_conclusions_are_a_table_sentences_json_and_columns(comparison, printed):
    pair = replace(comparison.pairs[0], conclusions=CONCLUSIONS)
    result = replace(comparison, pairs=(pair,), implications=None)
    words = printed(result)
    for part in (
        "matters for the number of new labels and entropy.",
        "little difference to Simpson's index.",
        "do not settle whether it matters for the number of clusters and unheard of.",
        "number of new labels sensitive 62%",
        "entropy sensitive 5.004%",
        "Simpson's index robust <0.1%",
        "number of clusters undecided 5.2 ± 1.1%",
    ):
        assert part in words
    assert "9.1 ± 0.2" in printed(result, details=True)
    found = record(result)["pairs"][0]["conclusions"]
    assert [found["entropy"][key] for key in ("verdict", "change", "shift")] == [
        "sensitive",
        0.05004,
        None,
    ]
    assert result.rows()[0]["simpson_verdict"] == "robust"
    assert "entropy is sensitive" in pm.html_report(result).split("<blockquote>")[1]


def test_a_change_just_short_of_the_whole_is_not_rounded_to_it(comparison, printed):
    pair = replace(comparison.pairs[0], conclusions={"new_values": Conclusion(0.99996)})
    assert "sensitive >99.9%" in printed(replace(comparison, pairs=(pair,), implications=None))


def test_conclusions_out_of_reach_are_said_to_be_missing(printed):
    tiny_jumps = pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=10, concentration=0.001))
    result = pm.compare([tiny_jumps, "dp(alpha=0.01)"], pm.Data.from_counts([100]), n=[])
    assert result.pairs[0].verdict == "merged"
    assert "Richness and diversity could not be compared" in printed(result)


@pytest.mark.parametrize(("sigma", "shown"), [(0.1, "0.11"), (2 / 3, "0.6767")])
def test_the_grid_around_a_prior_is_printed_with_few_digits(sigma, shown, data, printed):
    result = pm.sweep(pm.PitmanYor(theta=5, sigma=sigma), data)
    assert shown in printed(result, details=True).split()


def test_a_long_table_is_cut_only_on_the_plain_screen(priors, data, printed):
    result = pm.compare_samples(priors, {f"site{at}": data for at in range(40)}, data)
    plain = printed(result)
    assert "of 41 rows are shown" in plain
    assert "pooled 46" in plain
    assert "site39" not in plain
    for whole in (printed(result, details=True), result.to_csv(), pm.html_report(result)):
        assert "site39" in whole
