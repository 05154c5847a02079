"""The supported architectures. A new one is a module in this folder, and a line here."""

from pkgutil import resolve_name
from typing import Any

from csw_ner.encoders.base import Encoder
from csw_ner.errors import InputError

ARCHITECTURES = {
    "xlm-roberta": "xlm_roberta:XlmRoberta",
    "roberta": "roberta:Roberta",
    "bert": "bert:Bert",
    "distilbert": "distilbert:DistilBert",
    "electra": "electra:Electra",
}


def encoder_of(settings: dict[str, Any], name: object) -> Encoder:
    """The encoder that the contents of a `config.json` describe. `name` is for the error."""

    try:
        if settings["model_type"] not in ARCHITECTURES:
            raise InputError(f"it has model_type '{settings['model_type']}'. Supported: {', '.join(ARCHITECTURES)}")
        architecture: type[Encoder] = resolve_name(f"{__package__}.{ARCHITECTURES[settings['model_type']]}")
        return architecture.from_settings(settings)
    except InputError as error:
        raise InputError(f"Cannot use the encoder {name}: {error}.") from None
    except (TypeError, KeyError) as error:
        raise InputError(f"{name} does not have an encoder's configuration ({error!r}).") from error
