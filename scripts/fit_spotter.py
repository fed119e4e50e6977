"""Fit the text spotter, `spotter.onnx`. Needs torch and onnx; its model card lists the fonts.

python scripts/fit_spotter.py PUBLIC_DATA FONT_FOLDER
"""

import argparse
import random
from collections import deque
from pathlib import Path

import cv2
import numpy as np
import torch
from spotter_examples import IGNORE, example, load_tissue, render_line
from torch import nn
from torch.nn.utils import parametrize

TARGET = Path(__file__).parents[1] / "endostudio/vision/models/text/spotter.onnx"
BATCH, FRESH = 32, 12
"""Making a patch costs more than learning from it, so only part of each batch is new."""


class ZeroMean(nn.Module):
    """Makes filters blind to flat colour: the network learns strokes, not tissue's hues."""

    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return weight - weight.mean(dim=(2, 3), keepdim=True)


def network() -> nn.Sequential:
    def layer(inputs: int, size: int, stride: int, padding: int, dilation: int = 1) -> nn.Module:
        convolution = nn.Conv2d(inputs, 16, size, stride, padding, dilation, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(16), nn.ReLU())

    first = layer(3, 6, 4, 1)
    parametrize.register_parametrization(first[0], "weight", ZeroMean())
    rest = [layer(16, 4, 2, 1), layer(16, 3, 1, 1), layer(16, 3, 1, 2, 2), layer(16, 3, 1, 1)]
    return nn.Sequential(first, *rest, nn.Conv2d(16, 1, 1))


def loss_of(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Text cells against the hardest of the others, which far outnumber them."""
    missed = nn.functional.softplus(-logits[labels == 1])
    imagined = nn.functional.softplus(logits[(labels != 1) & (labels != IGNORE)])
    hardest = imagined.topk(min(len(imagined), 3 * len(missed) + 50)).values
    return (missed.sum() + hardest.sum()) / (len(missed) + 50)


def fit(data: Path, fonts: list[Path], steps: int) -> nn.Sequential:
    tissue = load_tissue(data)
    lines = [render_line(random.choice(fonts)) for _ in range(8000)]
    recent = deque((example(tissue, lines) for _ in range(500)), maxlen=4000)
    model = network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 8e-3, total_steps=steps, pct_start=0.1
    )
    running = 0.0
    for step in range(1, steps + 1):
        recent.extend(example(tissue, lines) for _ in range(FRESH))
        batch = random.sample(recent, BATCH)
        patches, labels = map(np.stack, zip(*batch, strict=True))
        logits = model(torch.from_numpy(patches).permute(0, 3, 1, 2).float())
        loss = loss_of(logits[:, 0], torch.from_numpy(labels))
        # The patch with the worst false alarm comes round again.
        alarms = (logits[:, 0].detach().sigmoid() ** 2 * torch.from_numpy(labels == 0)).sum((1, 2))
        recent.append(batch[int(alarms.argmax())])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        running += loss.item()
        if step % 500 == 0:
            print(f"step {step}: loss {running / 500:.3f}", flush=True)
            running = 0.0
    parametrize.remove_parametrizations(model[0][0], "weight")
    return model.append(nn.Sigmoid()).to(memory_format=torch.contiguous_format).eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("fonts", type=Path)
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--out", type=Path, default=TARGET)
    arguments = parser.parse_args()
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    model = fit(arguments.data, sorted(arguments.fonts.glob("*.[ot]tf")), arguments.steps)
    torch.onnx.export(
        model,
        (torch.zeros(1, 3, 96, 160),),
        arguments.out,
        input_names=["rgb"],
        output_names=["text"],
        dynamic_axes={"rgb": {2: "height", 3: "width"}, "text": {2: "rows", 3: "columns"}},
        dynamo=False,
    )


if __name__ == "__main__":
    main()
