"""The keys of a network that reads words and characters."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from csw_ner.networks.config import MemberConfig


class WordConfig(MemberConfig):
    """The keys of a network that reads words and characters. Subclass it to give your own network a name and keys.

    Example:
        class BiLstmConfig(WordConfig):
            network: str = "bilstm"
            units: int = 64
    """

    is_small = True

    normalize: Literal["auto", "always", "training", "never"] = "auto"
    vector_length: PositiveFloat = 5.0
    max_chars: PositiveInt = 20
    shapes: bool = False
    learning_rate: PositiveFloat = 0.002

    @property
    def learns_words(self) -> bool:
        return True

    @property
    def gap_between_words(self) -> int:
        """The zeros that follow each word's characters."""
        return 1

    @property
    def replaces_names(self) -> bool:
        return self.normalize in ("always", "training")
