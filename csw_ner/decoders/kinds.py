"""The decoders that `decoder.kind` can name. A new one is a module, and an entry here with its keys."""

from pydantic import field_validator

from csw_ner.decoders.base import Decoder, DecoderKeys
from csw_ner.decoders.blend import BlendDecoder
from csw_ner.decoders.crfsuite import CrfsuiteDecoder, CrfsuiteKeys
from csw_ner.decoders.network import NetworkDecoder

DECODERS: dict[str, type[Decoder]] = {"network": NetworkDecoder, "crfsuite": CrfsuiteDecoder, "blend": BlendDecoder}


class DecoderConfig(CrfsuiteKeys, DecoderKeys):
    """Every decoder's keys, so that a search can vary `kind` beside them."""

    kind: str = "network"

    @field_validator("kind")
    @classmethod
    def _check_that_it_is_known(cls, kind: str) -> str:
        if kind not in DECODERS:
            raise ValueError(f"should be {' or '.join(map(repr, DECODERS))}")
        return kind

    @property
    def share_held_out(self) -> float:
        return self.held_out if DECODERS[self.kind].learns else 0.0
