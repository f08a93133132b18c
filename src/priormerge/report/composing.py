"""Putting the views of several results together into one document, JSON object or table."""

import dataclasses
import json
import math
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from priormerge import digits
from priormerge.priors.prior import Prior
from priormerge.questions.choice import Choice
from priormerge.questions.tables import Row, Tabular
from priormerge.report import origins, text
from priormerge.report.document import Document, Provenance, Section, Table
from priormerge.report.text import Names
from priormerge.report.view import Context, Record
from priormerge.report.view_register import views_of


class Composition:
    """Results for one set of priors. The first view that knows a shared fact gives it."""

    def __init__(self, results: Sequence[object], provenance: Provenance) -> None:
        self.views, self.provenance = views_of(results), provenance
        self.choice = self._first("choice") or Choice(
            Names.among(view.priors for view in self.views).priors, "given"
        )
        self.distance, self.tolerance = self._first("distance"), self._first("tolerance")
        self.scale_note = self.distance and origins.scale_note(self.distance)
        self.variants = self._first("variants") or [""] * len(self.choice.priors)
        are_fitted = self.choice.used_data or bool(self.choice.fitted or provenance.prior_note)
        self.context = Context(Names(self.choice.priors), are_fitted, results)

    def document(self) -> Document:
        """The answer, the priors, and then each view's sections."""
        answers = [words for view in self.views for words in view.answer(self.context)]
        sections = [Section("Answer", answers)]
        if self.choice.priors:
            named = zip(self.context.names.key, self.variants, strict=True)
            rows = [(letter, prior + variant) for (letter, prior), variant in named]
            key = Table(["", "prior"], rows, words=["", "prior"])
            origin = self.provenance.prior_note or origins.choice_note(self.choice)
            notes = self._first("whose_priors"), origin, self.scale_note
            sections.append(Section("Priors", [key, " ".join(filter(None, notes))]))
        sections += [section for view in self.views for section in view.sections(self.context)]
        sections = [each for each in sections if each.shown(with_details=True) or each.pictures]
        title, source = self.views[0].title, self.provenance.source
        return Document(title, source, sections, self._paragraph(), self._settings())

    def json_text(self, facts: Record) -> str:
        """One object that starts with `facts`. NaN and infinity, which JSON lacks, are null."""
        record: Record = facts | {"read": self.provenance.source}
        if self.choice.priors:
            record |= origins.record(self.choice)
            if note := self.provenance.prior_note:
                record["choice"] |= {"used_data": True, "note": note}
        if self.distance:
            record |= {"space": self.distance.space, "scale": self.distance.scale}
            record["scale_note"] = self.scale_note
        if self.tolerance is not None:
            record["tolerance"] = self.tolerance
        record["answer"] = [
            words for view in self.views for words in view.answer(self.context) if words
        ]
        for view in self.views:
            record |= view.record(self.context)
        return json.dumps(_plain(record), allow_nan=False)

    def _first(self, fact: str) -> Any:
        known = (getattr(view, fact) for view in self.views)
        return next((each for each in known if each is not None), None)

    def _paragraph(self) -> str:
        """The methods, the priors and the findings, to stand in a paper without the rest."""
        methods = dict.fromkeys(words for view in self.views for words in view.method(self.context))
        if not methods:
            return ""
        sentences = list(methods)
        priors = [_introduced(at, p) + self.variants[at] for at, p in enumerate(self.choice.priors)]
        if priors:
            sentences.append(f"We {'compared' if priors[1:] else 'used'} {text.listed(priors)}.")
        sentences += filter(None, [self._first("whose_priors")])
        if priors and self.choice.used_data:
            sentences.append(f"The priors depend on the data: {origins.how_chosen(self.choice)}.")
            sentences += origins.boundaries(self.choice.boundaries)
            sentences += origins.rejections(self.choice)
        elif not self.provenance.prior_note:
            sentences += filter(None, [origins.choice_note(self.choice)])
        sentences += filter(None, [self.provenance.prior_note, self.scale_note])
        sentences += [words for view in self.views for words in view.for_paper(self.context)]
        return " ".join(sentences)

    def _settings(self) -> dict[str, str]:
        priors = enumerate(self.choice.priors)
        settings = {
            f"Prior {text.letter(at)}": f"{prior}{self.variants[at]}" for at, prior in priors
        }
        if self.tolerance is not None:
            settings["Tolerance"] = digits.setting(self.tolerance)
        if self.scale_note:
            settings["Scale"] = repr(float(self.distance.scale)).removesuffix(".0")
        settings |= self.provenance.settings
        return settings | {"Version": f"priormerge {version('priormerge')}"}


def rows_of(results: Sequence[object]) -> list[Row]:
    """The results' tables, one under the other."""
    if len(results) == 1 and isinstance(results[0], Tabular) and isinstance(results[0], list):
        return results[0].rows()  # a part of a result, with no view of its own
    return [row for view in views_of(results) for row in view.rows()]


def _introduced(place: int, prior: Prior) -> str:
    family = " ".join(filter(None, ["the", text.family_title(prior), "prior"]))
    return f"({text.letter(place)}) {family} {text.prior_text(prior)}"


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Prior):
        return str(value)
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
