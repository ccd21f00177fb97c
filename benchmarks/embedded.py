"""Labelled recordings with their feature sequences, as the studio has them."""

import re

import kinetrace
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.sequence_store import embed_videos
from kinetrace.io.examples import Examples
from kinetrace.runtime.workers import open_workers
from kinetrace.training.unlabelled import fit_embedder

# Each set's label file, whether all of it was watched, and the pattern of its groups.
SETS = {
    "suturing": ("labels.csv", False, None),
    "badminton": ("sides.csv", True, None),
    "weizmann-joined": ("labels.csv", False, r"^(\w+)"),
    "falls": ("labels.csv", False, r"subject(\d)"),
    "kth": ("00sequences.txt", False, None),
    "repetitions": ("labels.csv", False, None),
}


def embedded(arguments, name, only=""):
    """The embedder is fitted on all the set's videos, and on none of their labels. Sequences are kept in `--work`.

    `only` is a pattern for the names of the videos to use.
    """
    folder, (file, all_watched, groups) = arguments.data / name, SETS[name]
    examples = Examples(folder, kinetrace.Labels(folder / file, all_watched=all_watched), None, groups, "name")
    with open_workers(arguments.jobs, cache=arguments.work / "sequences") as workers:
        recordings = examples.grouped(examples.load(None, workers)).recordings
        recordings = [each for each in recordings if re.search(only, each.path.name)]
        embedder = fit_embedder([each.video for each in recordings], workers)
        plans = embedder.analysis.plan([Part(each.video) for each in recordings], workers)
        return embedder, recordings, list(embed_videos(embedder, plans, workers))
