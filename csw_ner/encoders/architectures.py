"""The supported architectures. A new one is a module in this folder, and an entry here."""

from typing import Any

from csw_ner.encoders.base import Encoder
from csw_ner.encoders.bert import Bert
from csw_ner.encoders.distilbert import DistilBert
from csw_ner.encoders.roberta import Roberta
from csw_ner.encoders.xlm_roberta import XlmRoberta
from csw_ner.errors import InputError

ARCHITECTURES: list[type[Encoder]] = [XlmRoberta, Roberta, Bert, DistilBert]


def encoder_of(settings: dict[str, Any], name: object) -> Encoder:
    """The encoder that the contents of a `config.json` describe. `name` is for the error."""
    known = {architecture.model_type: architecture for architecture in ARCHITECTURES}
    try:
        if settings["model_type"] not in known:
            raise InputError(f"it has model_type '{settings['model_type']}'. Supported: {', '.join(known)}")
        return known[settings["model_type"]].from_settings(settings)
    except InputError as error:
        raise InputError(f"Cannot use the encoder {name}: {error}.") from None
    except (TypeError, KeyError) as error:
        raise InputError(f"{name} does not have an encoder's configuration ({error!r}).") from error
