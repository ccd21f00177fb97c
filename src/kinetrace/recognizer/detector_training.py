"""Learns a detector from windows."""

import numpy as np

from kinetrace.classifiers.calibration import fit_log_odds
from kinetrace.classifiers.folds import CALIBRATION_FOLDS, folds_by_class, folds_by_group, learnable_when_held_out
from kinetrace.classifiers.svm import solve_with_folds
from kinetrace.encoding.encoder import Encoder, encoded
from kinetrace.recognizer.context import Context
from kinetrace.recognizer.corpus import Corpus
from kinetrace.recognizer.detector import Detector
from kinetrace.recognizer.evidence import LEAST_MOTION_ROWS
from kinetrace.recognizer.lessons import Lessons, states_of
from kinetrace.recognizer.methods import Method
from kinetrace.runtime.arrays import Integers, Vectors
from kinetrace.runtime.channels import Descriptors
from kinetrace.runtime.workers import Workers
from kinetrace.timeline.smoothing import Smoother, Timing

COST = 2.0
STILL_SHARE = 0.2
# An unknown activity is neither an action nor the background that was shown, so nothing above teaches it.
# It is told by scoring lower than all but this share of the actions' own unseen windows.
UNFAMILIAR_SHARE, UNFAMILIAR_SHARE_OF_CLIPS = 0.03, 0.1


def learn_detector(
    lessons: Lessons,
    timings: list[Timing],
    method: Method,
    encoder: Encoder,
    corpus: Corpus,
    unfamiliar_share: float,
    seed: int,
    workers: Workers,
) -> Detector:
    def window(_: int, rows: Descriptors) -> tuple[Vectors, bool]:
        return encoded(encoder, [rows]).astype(np.float16), len(rows["motion"]) >= LEAST_MOTION_ROWS

    actions = lessons.actions
    vectors, moving = np.empty((len(actions), encoder.length), np.float16), np.empty(len(actions), bool)
    for row, result in enumerate(corpus.per_stretch(window, lessons.stretches(), "Encoding windows")):
        vectors[row], moving[row] = result
    still = (actions & ~moving[:, None]).sum(axis=0) > STILL_SHARE * actions.sum(axis=0)

    signs = np.where(actions.T, np.float32(1), np.float32(-1)).copy(order="C")
    rarity = np.sqrt(len(actions) / actions.sum(axis=0) / max(2, actions.shape[1])).clip(1)
    costs = np.where(actions.T, COST * rarity[:, None], COST).astype(np.float32, order="C")
    folds = _folds(lessons, seed)
    machines, held_out = solve_with_folds(vectors, signs, costs, folds, workers, method.kernel_for(encoder))

    smoother, fair = Smoother(states_of(actions), timings), learnable_when_held_out(actions, folds)
    sharpness, offsets = fit_log_odds(held_out[fair], actions[fair], lessons.weight[fair], smoother.members)
    offsets[~actions[fair].any(axis=0)] = 0  # Seen only once, it has no held-out scores. Its own margin must do.
    own = (sharpness * held_out + offsets)[actions & fair[:, None] & (moving[:, None] | still)]
    if own.size and method.rejects_unfamiliar:
        offsets -= max(0.0, float(np.quantile(own, unfamiliar_share)))
    context = None
    if method.hcrf and fair.any():
        numbers = {tuple(state): number for number, state in enumerate(smoother.states)}
        states = np.array([numbers.get(tuple(np.flatnonzero(row).tolist()), -1) for row in actions])
        rows = np.flatnonzero(fair & (states >= 0))
        follows = np.r_[False, (np.diff(lessons.step[rows]) == 1) & (np.diff(lessons.video[rows]) == 0)]
        context = Context.learn(
            sharpness * held_out[rows].astype(float) + offsets, follows, states[rows], smoother.members, seed
        )
    return Detector(lessons.margin, machines, sharpness, offsets, still.tolist(), smoother, context)


def _folds(lessons: Lessons, seed: int) -> Integers:
    """Neighbouring windows share frames, so they are held out together: by group or video, or else in pieces."""
    names = [recording.group or str(recording.path) for recording in lessons.recordings]
    folds = folds_by_group([names[video] for video in lessons.video], CALIBRATION_FOLDS)
    if learnable_when_held_out(lessons.actions, folds)[lessons.actions.any(axis=1)].mean() > 0.7:
        return folds
    _, firsts, piece = np.unique(lessons.piece, return_index=True, return_inverse=True)
    first_action = np.c_[lessons.actions[firsts], np.ones(len(firsts))].argmax(axis=1)
    return folds_by_class(first_action, CALIBRATION_FOLDS, seed)[piece]
