"""The API reference: each public name, and each type that one hands back."""

import re
from pathlib import Path

import griffe

SOURCE = Path(__file__).resolve().parents[2] / "src"
#: The title of each page, and the parts of the package that it covers. The first match is taken.
PAGES = {
    "Data and files": ("data.observations", "data.survey", "data.censoring", "files"),
    "Priors": ("priors", "questions.choice", "species.default_priors"),
    "Posteriors": ("posteriors",),
    "Distances": ("distances", "transport", "spaces"),
    "Species": ("species",),
    "Mixtures": ("mixtures", "numerics"),
    "Theory": ("merging.theory", "merging.regime"),
    "Comparisons": ("merging", "questions"),
    "Random measures": ("crm", "data"),
    "Figures and reports": ("report", "figures"),
    "Errors": ("errors",),
}


class SharedEntries(griffe.Extension):
    """Keeps `low, high: ...` in a docstring as two names. Griffe would read a name and a type."""

    def on_instance(self, *, obj, **_):
        """An example becomes a block of code."""
        if obj.docstring:
            example = r"(?m)^>>> .*(\n.+)*"
            obj.docstring.value = re.sub(example, r"```pycon\n\g<0>\n```", obj.docstring.value)

    def on_class_instance(self, *, cls, **_):
        if cls.docstring:
            cls.docstring.value = re.sub(
                r"(?m)^    \w+(, \w+)+:",
                lambda names: names[0].replace(", ", ",\N{NO-BREAK SPACE}"),
                cls.docstring.value,
            )


def reference_pages(filters):
    """The Markdown of each page, by title. `filters` are the rules that hide members."""
    hidden = re.compile("|".join(rule.removeprefix("!") for rule in filters))
    public = _public_names()
    pages = {title: [f"# {title}"] for title in PAGES}
    for name, target in public.items():
        options = f"heading: pm.{name}, toc_label: pm.{name}"
        if target.is_module:
            options += ", members: false"
        pages[_title(target)].append(f"::: priormerge.{name}\n    options: {{{options}}}")
    for target in _handed_back([each for each in public.values() if not each.is_module], hidden):
        pages[_title(target)].append(f"::: {target.path}")
    return {title: "\n\n".join(entries) + "\n" for title, entries in pages.items()}


def with_linked_names(overview):
    """Link each name in the overview's table to its entry. One that has none fails the build."""
    start, end = overview.index("| Name |"), overview.index("## Errors")

    def link_names(cell):
        return re.sub(r"`(\w+)[^`]*`", r"[\g<0>][priormerge.\1]", cell[0])

    names = re.sub(r"^\|[^|]*", link_names, overview[start:end], flags=re.MULTILINE)
    return overview[:start] + names + overview[end:]


def _public_names():
    """What each name under `pm.` stands for, functions first. A module adds its own names."""
    package = griffe.load("priormerge", search_paths=[SOURCE])
    stub = (SOURCE / "priormerge" / "__init__.pyi").read_text("utf-8")
    names = {}
    for name in re.findall(r" as (\w+)", stub):
        target = names[name] = _resolved(package[name])
        if target.is_module:
            inner = target.exports or target.imports
            names |= {f"{name}.{each}": _resolved(target[str(each)]) for each in inner}
    return dict(sorted(names.items(), key=lambda item: (item[1].is_class, item[0])))


def _handed_back(public, hidden):
    """The other classes reached through return types, attributes and base classes."""
    found = list(public)
    start = len(found)
    for each in found:
        members = [each] if each.is_function else each.members.values()
        types = [part.annotation for part in members if not hidden.search(part.name)]
        for named in _classes_in([*types, *getattr(each, "bases", ())], each.package):
            if named not in found:
                found.append(named)
    return sorted(found[start:], key=lambda each: each.name)


def _classes_in(annotations, package):
    for annotation in annotations:
        for part in annotation.iterate(flat=True) if isinstance(annotation, griffe.Expr) else ():
            if isinstance(part, griffe.ExprName) and part.canonical_path.startswith("priormerge."):
                target = _resolved(package[part.canonical_path.removeprefix("priormerge.")])
                if target.is_class and not _is_for_typing(target):
                    yield target


def _is_for_typing(target):
    return target.name.startswith("_") or "Protocol" in map(str, target.bases)


def _resolved(member):
    return member.final_target if member.is_alias else member


def _title(target):
    path = target.path.removeprefix("priormerge.")
    return next(title for title, parts in PAGES.items() if path.startswith(parts))
