"""The built-in model in PyTorch: the encoder's first layers with low-rank updates, and a head after each stage."""

import math
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from spillover.scoring.toxicity.builtin_graph import EPSILON, HEADS
from spillover.scoring.toxicity.files import Checkpoint

PAD = 1
WIDTH = 384
_KEPT = {2: 40, 3: 32, 4: 24, 5: 20, 6: 16}  # tokens, after so many layers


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

    def forward(self, x: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Log-odds of (pieces,), and each token's share of the peaks, of (pieces, tokens)."""
        x, real = x.view(*real.shape, WIDTH).float(), real[..., None]
        mean = (x * real).sum(1) / real.sum(1)
        peaks = self.peaks(x).masked_fill(~real, -1e4)
        pooled = functional.dropout(torch.cat([mean, peaks.amax(1)], 1), 0.1, self.training)
        return self.out(functional.gelu(self.hidden(pooled)))[:, 0], peaks.detach().softmax(1).sum(2)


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

    def forward(self, tokens: Tensor, room: float = math.inf) -> Tensor:
        """From (pieces, tokens) to log-odds of (pieces, stages). `room` multiplies the tokens that go on in `_KEPT`."""
        real = tokens != PAD
        x = self.norm(self.words[tokens] + self.places[: tokens.shape[1]]).flatten(0, 1).bfloat16()
        log_odds = []
        for depth, layer in enumerate(self.layers, 1):
            x = layer(x, real)
            if depth in self.stages:
                verdict, shares = self.heads[self.stages.index(depth)](x, real)
                log_odds.append(verdict)
                if real.shape[1] > (kept := room * _KEPT.get(depth, math.inf)):
                    places = torch.arange(len(real))[:, None], shares.topk(int(kept)).indices
                    x, real = x.view(*real.shape, WIDTH)[places].flatten(0, 1), real[places]
        return torch.stack(log_odds, 1)

    def export(self, path: Path) -> None:
        """The file that `BuiltIn` reads. A head is named for the layers under it."""
        tensors = {
            f"heads.{depth}.{name}": tensor
            for depth, head in zip(self.stages, self.heads, strict=True)
            for name, tensor in head.state_dict().items()
        }
        for module in self.modules():
            if isinstance(module, Adapted) and module.up.any():
                tensors |= module.tensors()
        halves = {name: tensor.detach().half().contiguous() for name, tensor in tensors.items()}
        save_file(halves, path)
