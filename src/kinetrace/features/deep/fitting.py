"""Trains the inception network, in bounded memory and from checkpoints."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch

from kinetrace.features.deep.inception import InceptionNet
from kinetrace.features.deep.running import device_named, torch_threads
from kinetrace.features.stacks import DEPTH
from kinetrace.runtime.arrays import Bytes, Floats, Integers
from kinetrace.runtime.files import Spooled
from kinetrace.runtime.threads import usable_cores
from kinetrace.runtime.workers import Workers

BATCH = 16
RATE, DECAY, WARM_SHARE, SMOOTHING = 2e-3, 0.05, 0.1, 0.1
CHECKPOINT_SECONDS = 20.0
ZOOM, SHIFT, CONTRAST = 0.25, 0.1, 0.5
# Under a half, so that classes that differ only in direction can still be told apart.
MIRRORED_SHARE = 0.35


@dataclass(frozen=True)
class _Checkpoint:
    done: int
    weights: dict[str, Floats]
    moments: list[tuple[Floats, Floats]]


def augmented(stack: Bytes, random: np.random.Generator) -> Bytes:
    """A random shift in time and space, zoom, contrast and mirror image."""
    first, (_, height, width) = random.integers(len(stack) - DEPTH + 1), stack.shape
    zoom = np.exp(random.uniform(-ZOOM, ZOOM) + random.uniform(-ZOOM, ZOOM, 2) / 4)
    zoom[0] *= -1 if random.random() < MIRRORED_SHARE else 1
    size = np.array([width, height])
    warp = np.c_[np.diag(zoom), size * ((1 - zoom) / 2 + random.uniform(-SHIFT, SHIFT, 2))]
    gain = np.exp(random.uniform(-CONTRAST, CONTRAST))
    levels = np.clip((np.arange(256) - 128) * gain + 128 + random.uniform(-30, 30), 0, 255).astype(np.uint8)
    return np.array(
        [
            cv2.LUT(cv2.warpAffine(frame, warp, (width, height), borderMode=cv2.BORDER_REPLICATE), levels)
            for frame in stack[first : first + DEPTH]
        ]
    )


def fitted(
    stacks: Sequence[Spooled],
    labels: Integers,
    width: float,
    steps: int,
    seed: int,
    key: str,
    device_name: str,
    workers: Workers,
) -> dict[str, Floats]:
    """The weights after `steps` batches. Each batch depends on its number alone, so a resumed run ends the same."""
    device, chances = device_named(device_name), 1 / np.bincount(labels)[labels]

    def batch(number: int) -> tuple[Bytes, Integers]:
        random = np.random.default_rng([seed, number])
        chosen = random.choice(len(stacks), BATCH, p=chances / chances.sum())
        return np.array([augmented(np.asarray(stacks[at]), random) for at in chosen]), labels[chosen]

    with torch.random.fork_rng([]), torch_threads(workers.jobs or usable_cores()):
        torch.manual_seed(seed)
        network = InceptionNet(width, int(labels.max()) + 1).to(device)
        optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=DECAY, foreach=True)
        scaler = torch.amp.GradScaler(device.type, enabled=device.type != "cpu")
        first, saved = _restored(workers.cache.get(key, _Checkpoint), network, optimiser), time.monotonic()
        # A CPU has no threads to spare, while a GPU is fed by them all.
        feeders = replace(workers, jobs=1) if device.type == "cpu" else workers
        for number, (pictures, truth) in enumerate(feeders.map(batch, range(first, steps)), first):
            workers.report("Training the network", number, steps)
            progress = (number + 1) / steps
            optimiser.param_groups[0]["lr"] = RATE * min(progress / WARM_SHARE, (1 + math.cos(math.pi * progress)) / 2)
            torch.manual_seed(seed * steps + number)
            scores = network.head(network(torch.from_numpy(pictures).to(device)))
            loss = torch.nn.functional.cross_entropy(
                scores, torch.from_numpy(truth).to(device), label_smoothing=SMOOTHING
            )
            optimiser.zero_grad()
            torch.autograd.backward(scaler.scale(loss))
            scaler.step(optimiser)
            scaler.update()
            if optimiser.state and (time.monotonic() - saved > CHECKPOINT_SECONDS or number + 1 == steps):
                workers.cache.put(key, _checkpoint(number + 1, network, optimiser))
                saved = time.monotonic()
        workers.report("Training the network", steps, steps)
    return network.arrays()


def _checkpoint(done: int, network: InceptionNet, optimiser: torch.optim.AdamW) -> _Checkpoint:
    states = (optimiser.state[parameter] for parameter in network.parameters())
    moments = [(state["exp_avg"].cpu().numpy(), state["exp_avg_sq"].cpu().numpy()) for state in states]
    return _Checkpoint(done, network.arrays(), moments)


def _restored(checkpoint: _Checkpoint | None, network: InceptionNet, optimiser: torch.optim.AdamW) -> int:
    """The number of batches already done."""
    if checkpoint is None:
        return 0
    network.restore(checkpoint.weights)
    for parameter, moments in zip(network.parameters(), checkpoint.moments, strict=True):
        first, second = (torch.empty_like(parameter).copy_(torch.from_numpy(moment)) for moment in moments)
        optimiser.state[parameter] = {
            "step": torch.tensor(float(checkpoint.done)),
            "exp_avg": first,
            "exp_avg_sq": second,
        }
    return checkpoint.done
