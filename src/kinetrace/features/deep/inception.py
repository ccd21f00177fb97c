"""The first paper's network: stacked frames as the channels of a GoogLeNet, with batch normalisation."""

import torch
from torch import nn

from kinetrace.errors import ModelError
from kinetrace.features.deep.running import Runner, device_named, mixed_precision
from kinetrace.features.stacks import DEPTH
from kinetrace.runtime.arrays import Floats

# GoogLeNet's channels in each block: 1x1; before and after 3x3; before and after 5x5; after pooling.
STAGES = [
    [(64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)],
    [
        (192, 96, 208, 16, 48, 64),
        (160, 112, 224, 24, 64, 64),
        (128, 128, 256, 24, 64, 64),
        (112, 144, 288, 32, 64, 64),
        (256, 160, 320, 32, 128, 128),
    ],
    [(256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)],
]
DROPOUT = 0.4
# So much of a stack's mean picture is taken out. That loses nothing, and with few clips motion is then learned first.
BACKGROUND_SHARE, GREY_SCALE = 0.92, 16.0


def _convolution(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Block(nn.Module):
    def __init__(self, inputs: int, sizes: list[int]) -> None:
        super().__init__()
        point, before_3, after_3, before_5, after_5, pooled = sizes
        self.outputs = point + after_3 + after_5 + pooled
        self.branches = nn.ModuleList(
            [
                _convolution(inputs, point, 1),
                nn.Sequential(_convolution(inputs, before_3, 1), _convolution(before_3, after_3, 3)),
                nn.Sequential(_convolution(inputs, before_5, 1), _convolution(before_5, after_5, 5)),
                nn.Sequential(nn.MaxPool2d(3, 1, 1), _convolution(inputs, pooled, 1)),
            ]
        )

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return torch.cat([branch(planes) for branch in self.branches], dim=1)


class InceptionNet(nn.Module):
    """Gives the pooled activations. `head` makes the softmax's scores of them."""

    def __init__(self, width: float, classes: int) -> None:
        super().__init__()
        stem, planes = max(16, round(64 * width)), max(16, round(192 * width))
        layers = [
            _convolution(DEPTH, stem, 7, stride=2),
            nn.MaxPool2d(3, 2, 1),
            _convolution(stem, stem, 1),
            _convolution(stem, planes, 3),
        ]
        for stage in STAGES:
            layers.append(nn.MaxPool2d(3, 2, 1))
            for sizes in stage:
                layers.append(block := _Block(planes, [max(4, round(width * size)) for size in sizes]))
                planes = block.outputs
        self.body = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.head = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(planes, classes))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, stacks: torch.Tensor) -> torch.Tensor:
        """From grey levels (stacks, frames, height, width)."""
        stacks = stacks.float()
        stacks = (
            stacks - (BACKGROUND_SHARE * stacks.mean(dim=1, keepdim=True) + (1 - BACKGROUND_SHARE) * 128)
        ) / GREY_SCALE
        with mixed_precision(stacks.device):
            return torch.Tensor.float(self.body(stacks.contiguous(memory_format=torch.channels_last)))

    def arrays(self) -> dict[str, Floats]:
        return {
            name: value.float().cpu().contiguous().numpy().reshape(value.shape or 1).copy()
            for name, value in self.state_dict().items()
        }

    def restore(self, arrays: dict[str, Floats]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


def runner(width: float, weights: dict[str, Floats], device_name: str) -> Runner:
    try:
        with torch.random.fork_rng([]):
            network = InceptionNet(width, len(weights["head.1.bias"]))
        network.restore(weights)
    except (RuntimeError, KeyError) as error:
        raise ModelError("The model's weights do not fit its network. Train it again.") from error
    return Runner(network.eval().to(device := device_named(device_name)), device)
