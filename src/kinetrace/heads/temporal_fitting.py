"""Fits temporal heads, choosing their streams, reach and penalty by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, product

import numpy as np

from kinetrace.data.scores import PHASES
from kinetrace.heads.blend import soft_error
from kinetrace.heads.folds import NEVER_HELD_OUT
from kinetrace.heads.readout import Readout, Trial
from kinetrace.heads.ridge import NormalEquations, Solutions, Sums, held_out_outputs, sums_by_fold
from kinetrace.heads.targets import StepLabels
from kinetrace.heads.temporal import (
    N_FIXED_INPUTS,
    TemporalHead,
    Term,
    Window,
    by_action,
    first_inputs,
    raw_scores,
    second_inputs,
)
from kinetrace.heads.training_set import Batch, Piece, TrainingSet
from kinetrace.runtime.arrays import Floats, Integers
from kinetrace.runtime.workers import Workers

# In steps of 0.2 s. Each reach adds windows to the one before.
# The first reads all of a stream, and the others its leading values.
REACHES: list[list[Window]] = [
    [(-1, 1)],
    [(0, 0), (-1, -1), (1, 1)],
    [(-4, -2), (2, 4)],
    [(-12, -5), (5, 12)],
    [(-30, -13), (13, 30)],
]
MAX_CONTEXT_VALUES = 64
SECOND_REACHES: list[list[Window]] = [
    [(0, 0), (-2, -1), (1, 2), (-6, -3), (3, 6), (-14, -7), (7, 14)],
    [(-30, -15), (15, 30), (-60, -31), (31, 60), (-120, -61), (61, 120)],
]
PENALTIES, SECOND_PENALTY = (0.5, 4.0, 25.0), 40.0
# Each step of scattered labels tells more, so they need only this share of each penalty and of the gains below.
SCATTERED_CAUTION = 0.3
MAX_SECOND_INPUTS = 2000
# Streams that are the same wherever in the picture an action happens. The others are used only if they pay.
PLACE_FREE_STREAMS = ("motion", "network", "travel")
# The steps that the causal head may wait for.
CAUSAL_STEPS = 1
# Each further reach or set of streams must lower the held-out error by this share and this amount.
# Otherwise a few recordings that follow one script would teach the script.
MIN_GAIN_SHARE, MIN_GAIN = 0.015, 0.005
# The error is that of single steps, from a part of the data. The layout's streams and a stronger penalty do better in
# the finished timeline than it shows, by about these shares.
LAYOUT_FAVOUR, PENALTY_FAVOUR = 0.05, 0.04
TIMING_WEIGHT = 0.5
# The first stage has many inputs, and would overfit the steps of a rare class that weighed fully.
FIRST_WEIGHT_POWER = 0.25


@dataclass(frozen=True)
class _Choice:
    """A first stage: its `terms`, their `columns` among all the inputs, and its penalty."""

    terms: list[Term]
    columns: Integers
    penalty: float


@dataclass(frozen=True)
class _Outputs:
    """A stage's outputs for each step of a batch, from the models that held it out and from the final one."""

    held_out: Floats
    final: Floats


def fit_temporal_heads(
    data: TrainingSet, workers: Workers, live: bool = True
) -> tuple[TemporalHead, TemporalHead | None]:
    """A head that looks to both sides and, if `live`, a causal one for streams. Both learn from every watched step."""
    reaches = [
        _terms(data.streams, windows, whole=not at)
        for at, windows in enumerate(REACHES[: 1 if data.mostly_clips else None])
    ]
    terms = [term for own in reaches for term in own]

    def summed(pieces: Sequence[Piece]) -> Sums:
        batch = data.load(pieces)
        return sums_by_fold(
            first_inputs(batch.block, terms),
            _first_targets(batch.labels),
            batch.sample_weight**FIRST_WEIGHT_POWER,
            batch.folds,
            batch.used,
        )

    equations = NormalEquations.of(workers.map(summed, data.batches, "Training the head"))
    batches = list(workers.map(data.load, data.tuning_batches))
    full = _chosen(equations, reaches, batches, data, workers)
    past = [term for term in full.terms if term.last <= CAUSAL_STEPS]
    choices = [full] if past == full.terms or not live else [full, _Choice(past, _columns(terms, past), full.penalty)]
    solutions = [equations.solve(choice.columns, choice.penalty, workers) for choice in choices]

    def first_outputs(batch: Batch) -> list[_Outputs]:
        inputs = first_inputs(batch.block, terms)
        return [
            _Outputs(held_out_outputs(inputs, batch.folds, each), inputs @ each[NEVER_HELD_OUT]) for each in solutions
        ]

    outputs = list(workers.map(first_outputs, batches))

    def completed(causal: bool) -> TemporalHead:
        at = -1 if causal else 0
        coef = solutions[at][NEVER_HELD_OUT][choices[at].columns]
        return _completed(choices[at].terms, coef, [own[at] for own in outputs], batches, data, causal)

    if not live:
        return completed(False), None
    head, causal_head = workers.map(completed, [False, True])
    return head, causal_head


def _terms(streams: dict[str, slice], windows: list[Window], whole: bool) -> list[Term]:
    widths = {name: columns.stop - columns.start for name, columns in streams.items()}
    return [
        Term(name, width if whole else min(-(-width // 2), MAX_CONTEXT_VALUES), *window)
        for window in windows
        for name, width in widths.items()
    ]


def _columns(terms: list[Term], wanted: list[Term]) -> Integers:
    """The places of the fixed inputs and of the `wanted` terms among the inputs of all `terms`."""
    return np.flatnonzero(
        np.repeat([True, *(term in wanted for term in terms)], [N_FIXED_INPUTS, *(term.n_values for term in terms)])
    )


def _caution(data: TrainingSet) -> float:
    return SCATTERED_CAUTION if data.mostly_scattered else 1.0


def _first_targets(labels: StepLabels) -> Floats:
    phases = labels.phases.reshape(len(labels.phases), -1)
    return np.column_stack([phases, np.maximum(1 - phases.sum(axis=1), 0)])


def _tested(batches: list[Batch]) -> list[Integers]:
    return [np.flatnonzero(batch.used & (batch.folds != NEVER_HELD_OUT)) for batch in batches]


def _chosen(
    equations: NormalEquations, reaches: list[list[Term]], batches: list[Batch], data: TrainingSet, workers: Workers
) -> _Choice:
    terms, tested = [term for own in reaches for term in own], _tested(batches)
    stream_sets = list(
        dict.fromkeys([tuple(name for name in data.streams if name in PLACE_FREE_STREAMS), tuple(data.streams)])
    )
    nested = {
        streams: [
            [term for own in reaches[: reach + 1] for term in own if term.stream in streams]
            for reach in range(len(reaches))
        ]
        for streams in stream_sets
    }
    penalties = [each * _caution(data) for each in PENALTIES]
    choices = [
        (extra + reach, _Choice(own, _columns(terms, own), penalty))
        for (extra, streams), penalty in product(enumerate(stream_sets), penalties)
        for reach, own in enumerate(nested[streams])
    ]
    if not sum(map(len, tested)):
        return choices[0][1]

    def solved(task: tuple[int, int]) -> Floats:
        fold, first = task
        own = [choice for _, choice in choices[first : first + len(reaches)]]
        coefs = equations.solve_nested(fold, own[-1].columns, [len(each.columns) for each in own], own[-1].penalty)
        return np.hstack([_judged_columns(coef, data) for coef in coefs])

    firsts = range(0, len(choices), len(reaches))
    parts = iter(list(workers.map(solved, list(product(equations.held_out, firsts)), "Choosing the context")))
    solutions: Solutions = {fold: np.hstack([next(parts) for _ in firsts]) for fold in equations.held_out}
    solutions[NEVER_HELD_OUT] = solutions[equations.held_out[0]]  # Its outputs are not looked at.
    stride = 1 + sum(map(len, tested)) * solutions[NEVER_HELD_OUT].shape[1] // 2**23
    tested = [rows[::stride] for rows in tested]

    def predicted(at: int) -> Floats:
        batch, rows = batches[at], tested[at]
        return held_out_outputs(first_inputs(batch.block, terms)[rows], batch.folds[rows], solutions)

    outputs = np.hsplit(np.concatenate(list(workers.map(predicted, range(len(batches))))), len(choices))
    errors = list(workers.map(partial(_error, *_truth(batches, tested), data), outputs))
    favoured = [
        error
        * (1 - LAYOUT_FAVOUR * any(term.stream not in PLACE_FREE_STREAMS for term in choice.terms))
        * (1 - PENALTY_FAVOUR * penalties.index(choice.penalty))
        for error, (_, choice) in zip(errors, choices, strict=True)
    ]
    return choices[_simplest_good(favoured, [steps for steps, _ in choices], data)][1]


def _judged_columns(outputs: Floats, data: TrainingSet) -> Floats:
    """Of the first stage's outputs: each action, the background, and then the phases of the repeating actions."""
    phases = (outputs[:, PHASES * action : PHASES * (action + 1)] for action in data.ethogram.repeating)
    return np.hstack([by_action(outputs), *phases])


def _truth(batches: list[Batch], tested: list[Integers]) -> tuple[StepLabels, Floats]:
    pairs = list(zip(batches, tested, strict=True))
    return StepLabels.concatenate([batch.labels[rows] for batch, rows in pairs]), np.concatenate(
        [batch.sample_weight[rows] for batch, rows in pairs]
    )


def _state_error(labels: StepLabels, sample_weight: Floats, data: TrainingSet, outputs: Floats) -> float:
    """The smoothed share of steps in which a wrong action, or the background, outscores a right one."""
    n_actions, active = labels.active.shape[1], labels.active[:, data.lasting]
    nothing = outputs[:, [*data.ethogram.instants, n_actions]].sum(axis=1)
    scores = np.column_stack([outputs[:, data.lasting], nothing])
    truth = np.column_stack([active, ~active.any(axis=1)])
    # A penalty shrinks the outputs, which calibration undoes, so their scale must not count.
    scale = np.sqrt(truth.var(axis=0).sum() / (scores.var(axis=0).sum() + 1e-12))
    return soft_error(np.float32(scale) * scores, truth, sample_weight)


def _error(labels: StepLabels, sample_weight: Floats, data: TrainingSet, outputs: Floats) -> float:
    """The error of the states, and the unexplained share of the instants' bumps and of the repetitions' phases."""
    instants, repeating, n_actions = data.ethogram.instants, data.ethogram.repeating, labels.active.shape[1]
    error = _state_error(labels, sample_weight, data, outputs) if data.lasting else 0.0
    rows = labels.active[:, repeating]
    timed = [
        (0, outputs[:, instants], labels.phases[:, instants].sum(axis=2)),
        (1, outputs[:, n_actions + 1 :].reshape(*rows.shape, PHASES)[rows], labels.phases[:, repeating][rows]),
    ]
    for axis, *sides in (each for each in timed if each[1].size):
        said, true = (side - side.mean(axis=axis, keepdims=True) for side in sides)
        explained = max(0.0, float(np.vdot(said, true))) ** 2 / (
            float(np.vdot(said, said) * np.vdot(true, true)) + 1e-12
        )
        error += TIMING_WEIGHT * (1 - explained)
    return error


def _simplest_good(errors: Sequence[float], complexities: Sequence[int], data: TrainingSet) -> int:
    steps = np.array(complexities) * _caution(data)
    return int(np.argmin(np.array(errors) * (1 + MIN_GAIN_SHARE * steps) + MIN_GAIN * steps))


def _completed(
    terms: list[Term], coef: Floats, outputs: list[_Outputs], batches: list[Batch], data: TrainingSet, causal: bool
) -> TemporalHead:
    """Adds a second stage if that pays, and the readout. Both learn from held-out outputs, which show real mistakes."""
    windows, solutions = _second_stage(outputs, batches, data, causal)
    scores, final = list[Floats](), list[Floats]()
    for batch, own in zip(batches, outputs, strict=True):
        seconds: Sequence[Floats | None] = [None, None]
        if solutions:
            inputs = [second_inputs(batch.block, each, windows) for each in (own.held_out, own.final)]
            seconds = [held_out_outputs(inputs[0], batch.folds, solutions), inputs[1] @ solutions[NEVER_HELD_OUT]]
        for found, first, second in zip((scores, final), (own.held_out, own.final), seconds, strict=True):
            found.append(raw_scores(first, second, data.ethogram.instants, data.ethogram.repeating)[batch.used])
    held_out = np.concatenate([batch.folds[batch.used] != NEVER_HELD_OUT for batch in batches])
    labels = StepLabels.concatenate([batch.labels[batch.used] for batch in batches])
    motion_rows = np.concatenate([batch.block.motion_rows(1)[batch.used] for batch in batches])
    trial = Trial(np.concatenate(scores), np.concatenate(final), held_out, labels, motion_rows, np.ones(len(held_out)))
    return TemporalHead(terms, coef, windows, solutions.get(NEVER_HELD_OUT), Readout.fit(trial, data))


def _second_stage(
    outputs: list[_Outputs], batches: list[Batch], data: TrainingSet, causal: bool
) -> tuple[list[Window], Solutions]:
    """The best windows and their solutions; or none, if the first stage does as well alone."""
    width, tested = outputs[0].final.shape[1], _tested(batches)
    reaches = [[window for window in own if not causal or window[1] <= 0] for own in SECOND_REACHES]
    nested = [own for own in accumulate(reaches) if width * (1 + len(own)) < MAX_SECOND_INPUTS]
    mostly_held_out = sum(map(len, tested)) > sum(batch.used.sum() for batch in batches) / 2
    if data.mostly_clips or not (data.lasting and nested and mostly_held_out):
        return [], {}

    def inputs(at: int) -> Floats:
        return second_inputs(batches[at].block, outputs[at].held_out, nested[-1])

    equations = NormalEquations.of(
        sums_by_fold(inputs(at), by_action(_first_targets(batch.labels)), batch.sample_weight, batch.folds, batch.used)
        for at, batch in enumerate(batches)
    )
    sizes = [1 + width * (1 + len(windows)) for windows in nested]
    solutions = {
        fold: np.hstack(equations.solve_nested(fold, np.arange(sizes[-1]), sizes, SECOND_PENALTY * _caution(data)))
        for fold in equations.without
    }
    said = np.concatenate(
        [held_out_outputs(inputs(at)[rows], batches[at].folds[rows], solutions) for at, rows in enumerate(tested)]
    )
    alone = np.concatenate([by_action(own.held_out[rows]) for own, rows in zip(outputs, tested, strict=True)])
    errors = list(map(partial(_state_error, *_truth(batches, tested), data), [alone, *np.hsplit(said, len(nested))]))
    if (best := _simplest_good(errors, range(len(errors)), data) - 1) < 0:
        return [], {}
    return nested[best], {
        fold: np.hsplit(coef, len(nested))[best][: sizes[best]].copy() for fold, coef in solutions.items()
    }
