"""Fit a model: inspect the source, tune, count, derive the other tables from the counts, and store them."""

import dataclasses
from collections.abc import Callable
from typing import Any

from sqlnb.compiler.counting import smoothing
from sqlnb.compiler.counting.counts import Counted, counts, first_fault
from sqlnb.compiler.tables import Tables
from sqlnb.engines import Engine
from sqlnb.errors import Error
from sqlnb.spec import Cross, Spec, settled, with_rule_of
from sqlnb.storage import History, Revision, Scratch, Store, opened, with_shapes, working
from sqlnb.syntax import Node, Source
from sqlnb.training.classes import Totals, class_totals, labelled_rows, with_classes, with_first_classes
from sqlnb.training.inspection.contents import prepared
from sqlnb.training.inspection.draft import draft
from sqlnb.training.inspection.holdouts import find_holdout, given_holdout, searched_columns, with_holdout
from sqlnb.training.inspection.nested import with_fields
from sqlnb.training.inspection.selection import Selection, mentioned
from sqlnb.training.inspection.spellings import with_exactness, with_exactness_counted, with_label_spellings
from sqlnb.training.inspection.ties import with_ties
from sqlnb.training.options import FitOptions

Build = Callable[[Scratch], tuple[Spec, Node]]  # makes a spec, and a scratch table of counts


def fit(store: Store, given: Any, wanted: FitOptions | Spec, replace: bool) -> bool:
    """Returns what `write` does."""
    with opened(store.engine, given, wanted.reading) as source:

        def build(scratch: Scratch) -> tuple[Spec, Node]:
            if isinstance(wanted, FitOptions):
                spec, table = learn(source, wanted, scratch)
            else:
                table = count(source, wanted, scratch)
                spec = with_classes(wanted, class_totals(store.engine, wanted, table))
            return with_rule_of(store.replaced_spec(), spec), table

        return write(store, build, replace, lambda: History.of_fit(given))


def write(store: Store, build: Build, replace: bool, history: Callable[[], History] = History) -> bool:
    """Every change goes this way: build a spec and counts aside, then put them in place at once.

    Returns whether the change waits for the user to commit their transaction.
    """
    with working(store.engine) as scratch:
        store.claim(replace)
        spec, table = build(scratch)
        revision = derive(with_shapes(store.engine, spec, table), table, scratch)
        store.save(dataclasses.replace(revision, history=history()), scratch)
    return scratch.inside_transaction


def learn(source: Source, options: FitOptions, scratch: Scratch) -> tuple[Spec, Node]:
    """Decide on a spec, and count the source by it."""
    engine = scratch.engine
    source = prepared(engine, source, mentioned(options), options.time, options.time_zone)
    selection = Selection(source, options)
    holdout = options.holdout or given_holdout(source, selection.group, selection.time)
    searching = options.tune and options.holdout is None
    searched = searched_columns(source, selection.target, selection.weight) if searching else []
    source = scratch.stage(source, list(dict.fromkeys([*selection.columns, *holdout.reads, *searched])))
    source, spec = draft(engine, source, selection, options)
    totals: Totals = {}
    if needs_spellings(spec, options):
        spec, totals = first_counted(source, spec, scratch)
        source = dataclasses.replace(source, most_rows=sum(rows for _, rows in totals.values()))
    if searching:
        searched = searched_columns(source, selection.target, selection.weight)
        holdout = find_holdout(scratch, source, spec, searched, holdout, options.time_zone, labelled_rows(totals))
    spec = with_holdout(spec, holdout, options.time_zone)
    if selection.group and not holdout.given:
        note = f"{selection.group} has too few values for tuning to hold any out."
        spec = dataclasses.replace(spec, notes=(*spec.notes, note))

    def counted(spec: Spec, known: Counted | None = None) -> tuple[Spec, Node]:
        table = count(source, spec, scratch, known)
        return completed(engine, source, spec, table, options), table

    if not options.tune:
        return counted(textbook(spec))
    from sqlnb.training.tuning.tuner import tune

    spec = with_first_classes(spec, totals, options.priors, options.positive)
    named = {item.reads[0] for item in selection.features if not isinstance(item, str | Cross)}
    spec, known = tune(source, spec, scratch, named, options)
    read = {spec.target, spec.weight, *(name for feature in spec.features for name in feature.reads)}
    types = {name: kind for name, kind in spec.types.items() if name in read}
    spec = dataclasses.replace(spec, features=tuple(map(settled, spec.features)), types=types, tuned=True)
    return counted(spec, known)


def needs_spellings(draft: Spec, options: FitOptions) -> bool:
    """Whether they must be settled before the model's own counts."""
    return options.tune or any(isinstance(feature, Cross) for feature in draft.features)


def first_counted(source: Source, draft: Spec, scratch: Scratch) -> tuple[Spec, Totals]:
    """One pass over the rows, for the spellings that are one value, and the classes' totals."""
    spec, table = with_exactness_counted(scratch.engine, draft, lambda alone: count(source, alone, scratch))
    return spec, class_totals(scratch.engine, spec, table)


def textbook(draft: Spec) -> Spec:
    has_prior = any(getattr(feature, "event", None) != "complement" for feature in draft.features)
    return dataclasses.replace(draft, features=tuple(map(settled, draft.features)), use_prior=has_prior)


def completed(engine: Engine, source: Source, spec: Spec, counts: Node, options: FitOptions) -> Spec:
    """A first fit's spec, with all that only its counts can tell."""
    spec = with_first_classes(spec, class_totals(engine, spec, counts), options.priors, options.positive)
    spec = with_ties(engine, source, with_exactness(engine, spec, counts), counts)
    read = {*spec.types, *spec.holdout.reads}
    fields = {name: field for name, field in spec.fields.items() if name in read}
    return dataclasses.replace(spec, fields=fields, from_text=tuple(name for name in spec.from_text if name in read))


def count(source: Source, spec: Spec, scratch: Scratch, known: Counted | None = None) -> Node:
    """A scratch table of the source's counts."""
    engine, source = scratch.engine, with_fields(scratch.engine, source, spec.fields)
    source = scratch.stage(source, list(dict.fromkeys(map(source.find, spec.types))))
    # The counting query would stop at a bad value too, but that may abort the user's transaction.
    fault = first_fault(spec, source, engine.dialect) if scratch.inside_transaction else None
    if fault is not None and (message := engine.rows(fault)[0][0]):
        raise Error(message)
    spec = with_label_spellings(engine, source, spec)
    return scratch.table("counts", counts(spec, source, engine.dialect, known=known))


def derive(spec: Spec, counts: Node, scratch: Scratch) -> Revision:
    """The model of these counts, in scratch tables."""
    priors = scratch.table("priors", smoothing.priors(spec, counts, scratch.engine.dialect))
    logprobs = scratch.table("logprobs", smoothing.logprobs(spec, counts, priors, scratch.engine.dialect))
    return Revision(scratch.engine, spec, Tables(counts, priors, logprobs))
