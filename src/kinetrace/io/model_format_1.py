"""Rewrites the description of a model of format 1 as one of format 2, which gives the same answers."""

from typing import Any

import numpy as np

from kinetrace.io.model_schema import Arrays

Description = dict[str, Any]

ENCODERS = {
    "motion": "fisher",
    "hybrid": "bag",
    "spectral": "offsets",
    "spectral-paper": "laplacians",
    "inception": "mean",
    "fusion": "fused",
}
NETWORKS = {"inception": "inception", "fusion": "backbone"}


def migrated(old: Description, arrays: Arrays) -> Description:
    """Format 1 scored each window with SVMs on its long vector. They become the projection of a stream of scores."""
    analysis, classifier, detector = old["analysis"], old["classifier"], old["detector"]
    embedder = {
        "analysis": {
            "view": analysis["view"],
            "extractor": analysis["extractor"] | {"part": old["features"]},
            "network": analysis.get("network") and analysis["network"] | {"part": NETWORKS[old["method"]]},
        },
        "encoder": old["encoder"] | {"part": ENCODERS[old["method"]]},
        "margin": detector["margin"] if detector else 0,
        "streams": [_scores(detector["machines"], arrays)] if detector else [],
    }
    return old | {
        "embedder": embedder,
        "clip_head": classifier and classifier | classifier["svm"] | {"svm": _svm(classifier["svm"]["machines"])},
        "detector": detector and _detector(detector, [action["name"] for action in old["actions"]], arrays),
    }


def _svm(machines: Description) -> Description:
    shared = {"coef": machines["weights"], "intercept": machines["biases"]}
    if machines.get("support") is None:
        return shared | {"part": "linear_svm", "network_share": machines.get("share")}
    return shared | {"part": "kernel_svm", "support_vectors": machines["support"], "gamma": machines["gamma"]}


def _scores(machines: Description, arrays: Arrays) -> Description:
    inputs = machines.get("support") or machines["weights"]
    shape = arrays[inputs].shape if isinstance(inputs, str) else inputs["shape"]
    return {"name": "scores", "source": "vector", "start": 0, "stop": shape[1], "projection": _svm(machines)}


def _detector(old: Description, classes: list[str], arrays: Arrays) -> Description:
    if arrays[old["offsets"]].shape != (len(classes),):
        raise ValueError("the detector does not fit the classes")
    arrays["identity"], arrays["zeros"] = np.eye(len(classes), dtype=np.float32), np.zeros(len(classes), np.float32)
    readout = {name: old[name] for name in ("sharpness", "offsets", "still")}
    head = {
        "part": "window_head",
        "streams": ["scores"],
        "pooling": 0,
        "svm": {"part": "linear_svm", "coef": "identity", "intercept": "zeros"},
        "readout": readout
        | {
            "states": old["smoother"]["states"],
            "instants": [],
            "instant_sharpness": 0,
            "repeating": [],
            "phase_gain": 0,
        },
        "hcrf": old["context"],
    }
    return {"classes": classes, "head": head, "causal_head": None, "segmenter": old["smoother"]}
