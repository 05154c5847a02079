"""PyTorch optimizers that take the steps of their Keras namesakes."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch

Settings = dict[str, Any]
"""What `get_config` gives for the Keras optimizer."""


class Adam(torch.optim.Adam):
    """Keras adds epsilon before it corrects the variance's bias, and PyTorch after."""

    def __init__(self, weights: Iterable[torch.Tensor], settings: Settings) -> None:
        super().__init__(weights, betas=(settings["beta_1"], settings["beta_2"]), fused=True)
        self._epsilon = settings["epsilon"]

    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        taken = float(self.state[group["params"][0]].get("step", 0))
        group["eps"] = self._epsilon / math.sqrt(1 - group["betas"][1] ** (taken + 1))
        super().step()


class Nadam(torch.optim.NAdam):
    """Keras's momentum rises with 0.96 to the power of the step. PyTorch's default is 250 times as slow."""

    def __init__(self, weights: Iterable[torch.Tensor], settings: Settings) -> None:
        betas = settings["beta_1"], settings["beta_2"]
        super().__init__(weights, betas=betas, eps=settings["epsilon"], momentum_decay=1.0, foreach=True)


class RMSprop(torch.optim.Optimizer):
    """Keras adds epsilon under the square root, which PyTorch's own cannot do."""

    def __init__(self, weights: Iterable[torch.Tensor], settings: Settings) -> None:
        super().__init__(weights, {"lr": 0.0, "rho": settings["rho"], "eps": settings["epsilon"]})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            mean_square = self.state[weight].setdefault("mean_square", torch.zeros_like(weight))
            mean_square.lerp_(weight.grad.square(), 1 - group["rho"])
            weight.addcdiv_(weight.grad, (mean_square + group["eps"]).sqrt_(), value=-group["lr"])


OPTIMIZERS: dict[str, Callable[[Iterable[torch.Tensor], Settings], torch.optim.Optimizer]] = {
    "FusedAdam": Adam,
    "Nadam": Nadam,
    "RMSprop": RMSprop,
}
"""By the name of the Keras class."""
