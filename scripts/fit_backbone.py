"""Write the frame filter's network, `backbone.onnx`. Needs torch, timm, onnx and onnxscript.

Nothing is trained here: ImageNet's weights are kept, and `fit_quality.py` fits the heads.
"""

from pathlib import Path

import onnx
import timm
import torch

SOURCE = "mobilenetv3_small_100.lamb_in1k"
SIDE = 192
TARGET = Path(__file__).parents[1] / "endostudio/vision/models/quality/backbone.onnx"


class Backbone(torch.nn.Module):
    """Pools every stage, not just the last: focus shows in early layers, content in late ones."""

    def __init__(self) -> None:
        super().__init__()
        self.network = timm.create_model(SOURCE, pretrained=True)
        config = self.network.pretrained_cfg
        self.mean = 255 * torch.tensor(config["mean"]).view(1, 3, 1, 1)
        self.scale = 1 / (255 * torch.tensor(config["std"]).view(1, 3, 1, 1))

    def forward(self, patch: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        maps = (patch.permute(0, 3, 1, 2).float() - self.mean) * self.scale
        maps = self.network.bn1(self.network.conv_stem(maps))
        texture = []
        *stages, last = self.network.blocks
        for stage in stages:
            maps = stage(maps)
            mean = maps.mean((2, 3), keepdim=True)
            spread = (maps - mean).abs().mean((2, 3))
            texture += [mean.flatten(1), (spread + 1e-3).log()]
        return torch.cat(texture, 1), last(maps).mean((2, 3))


def main() -> None:
    example = torch.zeros(1, SIDE, SIDE, 3, dtype=torch.uint8)
    program = torch.onnx.export(
        Backbone().eval(),
        (example,),
        input_names=["patch"],
        output_names=["texture", "content"],
        opset_version=18,
    )
    model = program.model_proto
    # The exporter notes the source file of every node, with its path on this computer.
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        del part.metadata_props[:]
    model.ir_version = 10  # The newest that the oldest supported ONNX Runtime reads.
    onnx.save(model, TARGET)


if __name__ == "__main__":
    main()
