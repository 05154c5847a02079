"""The keys that every member has, and those that every neural network has. docs/recipes.md explains them."""

from typing import Any, ClassVar, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from csw_ner.networks.augmentation import AugmentationKeys
from csw_ner.section import Section


class MemberConfig(Section):
    """The keys that every member has, and what the rest of the package may ask of any."""

    runs_best_on_one_thread: ClassVar[bool] = False
    """Whether its operations are too small to share among threads. It then tags in ONNX Runtime, with no export."""

    network: str
    weight: PositiveFloat = 1.0
    use_scout: bool = True

    @property
    def total_epochs(self) -> int:
        return 1

    @property
    def pretrains(self) -> bool:
        """Whether it reads the recipe's `pretraining.text`."""
        return False

    @property
    def activation_shape(self) -> object:
        """A value that is equal for members whose activations can be averaged."""
        return self

    @property
    def gazetteer_use(self) -> Literal["none", "optional", "needed"]:
        return "optional"

    @property
    def needs_vectors(self) -> bool:
        return False

    @property
    def replaces_names(self) -> bool:
        """Whether it replaces hashtags and numbers even if the entities are made of them."""
        return False

    def seed_at(self, position: int) -> int:
        """Return the number that is mixed with the recipe's seed, when it stands at this position among the members."""
        return position

    def checkpoints(self) -> dict[str, str]:
        """Return those of its keys that name published weights: as a folder, or as a commit on the hub."""
        return {}

    def default_space(self, has_vectors: bool) -> str | None:
        """Return the built-in search space that suits it."""
        return None


class NetworkConfig(AugmentationKeys, MemberConfig):
    """The keys of a member that is trained in epochs, by gradient descent."""

    structure: ClassVar[tuple[str, ...]] = ()
    """The keys that decide which weights there are, and that fine-tuning therefore cannot change."""
    fine_tuning: ClassVar[dict[str, Any]] = {}
    """Values that suit a few hundred sentences and no dev data, in place of those that it was trained with."""

    framework: Literal["keras", "torch"] = "keras"
    seed: NonNegativeInt | Literal["position"] = "position"
    epochs: PositiveInt = 15
    min_steps: NonNegativeInt = 0
    batch_size: PositiveInt = 512
    keep: Literal["best", "last", "average"] = "best"
    patience: NonNegativeInt = 0
    clip_norm: NonNegativeFloat = 0.0

    @property
    def total_epochs(self) -> int:
        return self.epochs

    def seed_at(self, position: int) -> int:
        return position if self.seed == "position" else self.seed
