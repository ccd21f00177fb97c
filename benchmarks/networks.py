"""The accuracy and cost of the methods with networks."""

import copy
import io
import tempfile
import time
import timeit
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import torch
import transformers
from common import KINETRACE, cpu_seconds, divided, frames_of, parser_for, report, run

import kinetrace
from kinetrace.embedding.analysis import Part
from kinetrace.features.deep import backbones, running
from kinetrace.features.networks import DEFAULT_BACKBONE
from kinetrace.runtime.cache import Cache
from kinetrace.video.sources import as_source


def inception(arguments):
    paths = sorted(arguments.data.glob("weizmann/*/*"))
    actors = sorted({path.name.split("_")[0] for path in paths})[arguments.fold :: 3]
    tested = [path for path in paths if path.name.split("_")[0] in actors]
    with tempfile.TemporaryDirectory() as folder:
        clips, stored = divided(paths, tested, Path(folder, "clips")), Path(folder, "model.kt")
        training = run(
            *KINETRACE, "train", clips, "-o", stored, "--method", "inception", "--no-cache", *arguments.options.split()
        )
        model = kinetrace.load(stored)
    weights, right, start = model.embedder.analysis.network.weights, np.zeros(2, int), cpu_seconds()
    labels = [model.predict(path).label for path in tested]
    seconds = (cpu_seconds() - start) / len(tested)
    for path, label in zip(tested, labels, strict=True):
        rows = np.concatenate(
            [chunk.descriptors["network"] for chunk in model.embedder.analysis.chunks(Part(as_source(path)), Cache())]
        )
        scores = torch.from_numpy(rows.view(np.float16) @ weights["head.1.weight"].T + weights["head.1.bias"])
        right += np.array([label, model.classes[scores.softmax(1).mean(0).argmax()]]) == path.parent.name
    report(
        f"inception, Weizmann without {', '.join(actors)}", "SVM {} and softmax {} of {}".format(*right, len(tested))
    )
    report(
        "  training; predicting",
        f"{training.wall:.0f} s, {training.peak_megabytes:.0f} MB; {seconds:.2f} CPU seconds a clip",
    )


def xclip_alone():
    """As its model card runs it: eight frames through transformers, in float32."""
    model = transformers.AutoModel.from_pretrained(DEFAULT_BACKBONE).eval()
    processor = transformers.AutoImageProcessor.from_pretrained(DEFAULT_BACKBONE)

    def features(path):
        frames = frames_of(path, "rgb24")
        chosen = [frames[at] for at in np.linspace(0, len(frames) - 1, 8).astype(int)]
        with torch.inference_mode():
            return model.get_video_features(**processor(chosen, return_tensors="pt"))

    return features


def cost(arguments):
    """One fold of ucf10 is held out. Accuracy is on all of it, and time on a fifth of it, in turn with X-CLIP."""
    paths = sorted(arguments.data.glob("ucf10/*/*"))
    tested = [path for path in paths if int(path.stem.split("_")[2][1:]) % 5 == 1]
    clips, stored = divided(paths, tested, arguments.work / "ucf10-four-folds"), arguments.work / "fusion.kt"
    (model := kinetrace.train(clips, method="fusion")).save(stored)
    motion, alone, network = kinetrace.train(clips), xclip_alone(), model.embedder.analysis.network
    analysis = replace(model.embedder.analysis, network=replace(network, ticks=2 * network.ticks))
    fewer = replace(model, embedder=replace(model.embedder, analysis=analysis))

    def when_unsure(path, jobs):
        first = motion.predict(path, jobs=jobs)
        return first if first.confidence > 0.9 else model.predict(path, jobs=jobs)

    torch.set_num_threads(1)
    usual = running.quickest_type(torch.device("cpu"))
    alone(tested[0])
    for name, predict, kind in [
        ("as it is", model.predict, usual),
        ("half as many pictures", fewer.predict, usual),
        ("only when motion is under 90% sure", when_unsure, usual),
        ("float32", model.predict, torch.float32),
    ]:
        backbones.quickest_type = running.quickest_type = lambda _, kind=kind: kind
        backbones.loaded.cache_clear()
        model.predict(tested[0])
        right, ours, theirs = 0, [], []
        for at, path in enumerate(tested):
            start = cpu_seconds()
            right += predict(path, jobs=1).label == path.parent.name
            ours.append(cpu_seconds() - start)
            if at % 10 == 0:
                start = time.process_time()
                alone(path)
                theirs.append(time.process_time() - start)
        ratio = np.mean(ours) / np.mean(theirs)
        report(
            f"Model.predict, {name}",
            f"{right} of {len(tested)}; {np.mean(ours):.2f} s, {ratio:.2f} of X-CLIP's {np.mean(theirs):.2f} s",
        )
    one, every = (run(*KINETRACE, "predict", stored, *some, "--no-cache", "-j", 1) for some in (tested[:1], tested))
    report(
        "kinetrace predict, whole process",
        f"{one.cpu:.1f} s for one clip, {every.cpu / len(tested):.2f} s each for {len(tested)}",
    )


def runtimes(arguments):
    """The backbone alone, on eight pictures. Likeness is the cosine with float32's outputs, about their mean."""
    torch.set_num_threads(1)
    whole = transformers.AutoModel.from_pretrained(DEFAULT_BACKBONE).eval()
    frames = [
        cv2.resize(frames_of(path, "rgb24")[9], (224, 224)) for path in sorted(arguments.data.glob("ucf10/*/*"))[::63]
    ]
    pictures, vision = (torch.from_numpy(np.array(frames)).permute(0, 3, 1, 2) - 115.0) / 58, whole.vision_model
    small = torch.ao.quantization.quantize_dynamic(
        vision, {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
    )
    half = copy.deepcopy(vision).bfloat16()
    runners = {
        "float32": lambda: vision(pictures).pooler_output,
        "bfloat16": lambda: half(pictures.bfloat16()).pooler_output.float(),
        "int8": lambda: small(pictures).pooler_output,
    }
    if find_spec("onnxruntime") and find_spec("onnx"):
        import onnxruntime

        torch.onnx.export(vision, (pictures,), file := io.BytesIO(), input_names=["pictures"], dynamo=False)
        (options := onnxruntime.SessionOptions()).intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(file.getvalue(), options, ["CPUExecutionProvider"])
        runners["ONNX Runtime, float32"] = lambda: torch.from_numpy(
            session.run(None, {"pictures": pictures.numpy()})[1]
        )
    with torch.inference_mode():
        exact = runners["float32"]()
        for name, runner in runners.items():
            likeness = torch.cosine_similarity(runner() - exact.mean(0), exact - exact.mean(0)).mean()
            seconds = min(timeit.repeat(runner, number=1, repeat=3, timer=time.process_time))
            report(name, f"{1e3 * seconds / len(pictures):.0f} ms a picture, likeness {likeness:.4f}")


TRIALS = {trial.__name__: trial for trial in (cost, runtimes, inception)}


def main():
    parser = parser_for(__doc__, TRIALS)
    parser.add_argument("--options", default="", help="for training inception, such as '--size 120'")
    parser.add_argument(
        "--fold", type=int, default=0, choices=range(3), help="which three actors inception is tested on"
    )
    arguments = parser.parse_args()
    for name in arguments.sets:
        TRIALS[name](arguments)


if __name__ == "__main__":
    main()
