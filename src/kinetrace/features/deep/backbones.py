"""Finds and loads pretrained networks. Only safetensors weights are read, and no code comes with them."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers

from kinetrace.errors import ModelError
from kinetrace.features.deep.running import Runner, device_named, mixed_precision, quickest_type
from kinetrace.runtime.files import fingerprint

FILES = ["config.json", "preprocessor_config.json", "model*.safetensors", "model.safetensors.index.json"]
DEFAULT_SIDE = 224
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Found:
    source: str
    revision: str
    side: int


def _complete(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    weights = set(json.loads(index.read_bytes())["weight_map"].values()) if index.is_file() else {"model.safetensors"}
    return all((folder / name).is_file() for name in ["config.json", *weights])


def _folder_of(source: str, revision: str | None) -> tuple[Path, str]:
    """Where the files are, and their revision. The hub is asked only for what is not on disk yet."""
    if Path(source).is_absolute():
        if not _complete(folder := Path(source)):
            raise ModelError(f"{source}: a backbone's folder needs config.json and model.safetensors. Check the path.")
        return folder, fingerprint(sorted(path for pattern in FILES for path in folder.glob(pattern)))
    if revision is not None and not re.fullmatch("[0-9a-f]{40}", revision):
        raise ModelError(f"{source}: the model names no commit of this backbone. Train it again.")
    with suppress(OSError):
        folder = Path(
            huggingface_hub.snapshot_download(source, revision=revision, allow_patterns=FILES, local_files_only=True)
        )
        if _complete(folder):
            return folder, folder.name
    if not _complete(
        folder := Path(huggingface_hub.snapshot_download(source, revision=revision, allow_patterns=FILES))
    ):
        raise ModelError(f"{source}: it has no safetensors weights, and other kinds can run code. Choose another.")
    return folder, folder.name


@contextmanager
def _explained(source: str) -> Iterator[None]:
    """Also keeps transformers from reporting the text half of a model as unused."""
    logs: Any = transformers.logging
    verbosity, bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # The hub and transformers share no root for their errors.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise ModelError(
            f"{source}: cannot use this backbone ({cause}). Give the name or folder of an image model "
            "that transformers knows, and be online the first time."
        ) from error
    finally:
        logs.set_verbosity(verbosity)
        if bars:
            logs.enable_progress_bar()


def _preprocessing(folder: Path) -> dict[str, Any]:
    path = folder / "preprocessor_config.json"
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _side(folder: Path) -> int:
    """That of the preprocessor's crop or else its size, each of which is a number or a table of numbers."""
    stated = _preprocessing(folder)
    size = (
        stated.get("crop_size")
        or stated.get("size")
        or _vision_config(folder).to_dict().get("image_size", DEFAULT_SIDE)
    )
    return int(min(filter(None, size.values())) if isinstance(size, dict) else size)


def _vision_config(folder: Path) -> Any:
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    return getattr(config, "vision_config", config)


def resolved(name: str) -> Found:
    """From what the user typed."""
    local = Path(name).expanduser()
    source = str(local.resolve()) if local.is_dir() else name
    with _explained(source):
        folder, revision = _folder_of(source, None)
        return Found(source, revision, _side(folder))


def _vision_model(folder: Path) -> tuple[Any, Any]:
    """The part that looks at pictures, and what projects its output. The weights of any other part stay unread."""
    whole, report = transformers.AutoModel.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, output_loading_info=True
    )
    model = getattr(whole, "vision_model", whole)
    if missing := [name for name in report["missing_keys"] if "pooler" not in name]:
        raise ValueError(f"its weights lack {missing[0]}")
    if report["missing_keys"]:  # A classifier's file has no pooler, and a random one would be new each time.
        model.pooler = None
    for layer in model.encoder.layers if whole.config.model_type == "xclip" else []:
        layer.num_frames = 1  # Its frames exchange a message in groups. One by one they can be streamed.
    return model.eval(), getattr(whole, "visual_projection", torch.nn.Identity())


@lru_cache(maxsize=2)
def loaded(source: str, revision: str, device_name: str) -> Runner:
    device = device_named(device_name)
    with _explained(source):
        folder, present = _folder_of(source, revision)
        if present != revision:
            raise ModelError(f"{source}: this backbone has changed since the training. Restore it, or train again.")
        kind = quickest_type(device) if device.type == "cpu" else torch.float32
        (model, projection), stated = (part.to(device, kind) for part in _vision_model(folder)), _preprocessing(folder)
        mean, deviation = (
            255 * torch.tensor(stated.get(name, usual), device=device).reshape(-1, 1, 1)
            for name, usual in (("image_mean", IMAGENET_MEAN), ("image_std", IMAGENET_DEVIATION))
        )

        def forward(pictures: torch.Tensor) -> torch.Tensor:
            with mixed_precision(device):
                outputs = model(pixel_values=((pictures.permute(0, 3, 1, 2) - mean) / deviation).to(kind))
                pooled = outputs.get("pooler_output")
                return torch.flatten(projection(outputs.last_hidden_state[:, 0] if pooled is None else pooled), 1)

        return Runner(forward, device)
