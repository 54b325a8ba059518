"""The built-in model in PyTorch: the encoder's first layers with low-rank updates, and a head after each stage."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from spillover.scoring.toxicity.builtin_graph import EPSILON, HEADS
from spillover.scoring.toxicity.files import Checkpoint

PAD = 1
WIDTH = 384


class Adapted(nn.Module):
    """A frozen matrix plus `up @ down`. A small change keeps the encoder's languages aligned, and the package small."""

    def __init__(self, encoder: Checkpoint, name: str, rank: int) -> None:
        super().__init__()
        self.name = name
        self.frozen = torch.from_numpy(encoder(f"{name}.weight")).bfloat16()
        outputs, inputs = self.frozen.shape
        self.bias = nn.Parameter(torch.from_numpy(encoder(f"{name}.bias")))
        self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, x: Tensor) -> Tensor:
        """On (tokens, inputs), in bfloat16."""
        plain = functional.linear(x, self.frozen, self.bias.bfloat16())
        return plain.addmm_(x @ self.down.bfloat16().T, self.up.bfloat16().T)

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{self.name}.bias": self.bias,
            f"{self.name}.weight.up": self.up,
            f"{self.name}.weight.down": self.down,
        }


class Norm(nn.Module):
    def __init__(self, encoder: Checkpoint, name: str) -> None:
        super().__init__()
        self.weight, self.bias = (torch.from_numpy(encoder(f"{name}.LayerNorm.{part}")) for part in ("weight", "bias"))

    def forward(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, (WIDTH,), self.weight, self.bias, EPSILON)


class Layer(nn.Module):
    def __init__(self, encoder: Checkpoint, name: str, rank: int) -> None:
        super().__init__()
        parts = ("query", "key", "value")
        self.attend = nn.ModuleList(Adapted(encoder, f"{name}.attention.self.{part}", rank) for part in parts)
        self.mix = Adapted(encoder, f"{name}.attention.output.dense", rank)
        self.widen = Adapted(encoder, f"{name}.intermediate.dense", rank)
        self.narrow = Adapted(encoder, f"{name}.output.dense", rank)
        self.norms = nn.ModuleList(Norm(encoder, f"{name}.{part}") for part in ("attention.output", "output"))

    def forward(self, x: Tensor, real: Tensor) -> Tensor:
        """`x` is (pieces × tokens, width); `real` is (pieces, tokens), false at padding."""
        parts = (part(x).view(*real.shape, HEADS, -1).transpose(1, 2).float() for part in self.attend)
        attended = functional.scaled_dot_product_attention(*parts, attn_mask=real[:, None, None])
        x = self.norms[0](x + self.mix(attended.transpose(1, 2).bfloat16().reshape(x.shape)))
        return self.norms[1](x + self.narrow(functional.gelu(self.widen(x))))


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.peaks, self.hidden, self.out = nn.Linear(WIDTH, 128), nn.Linear(WIDTH + 128, 128), nn.Linear(128, 1)

    def forward(self, x: Tensor, real: Tensor) -> Tensor:
        x, real = x.view(*real.shape, WIDTH).float(), real[..., None]
        mean = (x * real).sum(1) / real.sum(1)
        peaks = self.peaks(x).masked_fill(~real, -1e4).amax(1)
        pooled = functional.dropout(torch.cat([mean, peaks], 1), 0.1, self.training)
        return self.out(functional.gelu(self.hidden(pooled)))[:, 0]


class Network(nn.Module):
    def __init__(self, encoder: Checkpoint, stages: tuple[int, ...], rank: int) -> None:
        super().__init__()
        self.stages = stages
        blocks = encoder.blocks("embeddings.word_embeddings.weight")
        self.words = torch.cat([torch.from_numpy(block).bfloat16() for block in blocks])
        places = (
            encoder("embeddings.position_embeddings.weight") + encoder("embeddings.token_type_embeddings.weight")[0]
        )
        self.places = torch.from_numpy(places)
        self.norm = Norm(encoder, "embeddings")
        self.layers = nn.ModuleList(Layer(encoder, f"encoder.layer.{index}", rank) for index in range(stages[-1]))
        self.heads = nn.ModuleList(Head() for _ in stages)

    def forward(self, tokens: Tensor) -> Tensor:
        """From (pieces, tokens) to log-odds of (pieces, stages)."""
        real = tokens != PAD
        x = self.norm(self.words[tokens] + self.places[: tokens.shape[1]]).flatten(0, 1).bfloat16()
        log_odds = []
        for depth, layer in enumerate(self.layers, 1):
            x = layer(x, real)
            if depth in self.stages:
                log_odds.append(self.heads[self.stages.index(depth)](x, real))
        return torch.stack(log_odds, 1)

    def export(self, path: Path, exits: list[float]) -> None:
        """The file that `BuiltIn` reads. `exits` are the log-odds under which each stage but the last has the say."""
        tensors = {f"heads.{name}": tensor for name, tensor in self.heads.state_dict().items()}
        for module in self.modules():
            if isinstance(module, Adapted) and module.up.any():
                tensors |= module.tensors()
        limits = [*exits, None]
        stages = [{"layers": depth, "exit_below": limit} for depth, limit in zip(self.stages, limits, strict=True)]
        halves = {name: tensor.detach().half().contiguous() for name, tensor in tensors.items()}
        save_file(halves, path, {"stages": json.dumps(stages)})
