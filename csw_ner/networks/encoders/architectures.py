"""The supported transformer architectures. Each subclass of `Encoder` says only where it differs from BERT."""

from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Protocol, Self

from csw_ner.errors import InputError

SUBWORDS = "embeddings/subwords"

Rows = Any
"""A matrix with a row for each subword, of whichever framework. Two can be added with `+`."""


class Operations(Protocol):
    """A `name` is that of a weight in `Encoder.weight_shapes`, less its last part, such as `/kernel`."""

    def look_up(self, name: str, ids: Any) -> Rows:
        """Return rows of the table `name`."""

    def dense(self, name: str, rows: Rows) -> Rows: ...

    def norm(self, name: str, rows: Rows) -> Rows: ...

    def gelu(self, rows: Rows) -> Rows: ...

    def dropout(self, rows: Rows) -> Rows: ...

    def attend(self, block: str, rows: Rows) -> Rows:
        """Return self-attention with the block's `query`, `key` and `value`, before any output projection."""

    def residual(self, rows: Rows, update: Rows) -> Rows:
        """Return their sum, with dropout on the update."""


_LEAF_NAMES = {"kernel": "weight", "gamma": "weight", "bias": "bias", "beta": "bias"}


@dataclass(frozen=True)
class Encoder:
    """An encoder's sizes, under the names that `transformers` gives BERT's. A subclass says where its own differ."""

    model_type: ClassVar[str]
    classifier_class: ClassVar[str]
    """The class of `transformers` that tags with it."""
    body_prefix: ClassVar[str]
    """What the encoder's weights start with in a checkpoint that also has a head."""
    word_prefix: ClassVar[str] = ""
    """What must stand before a word for the tokenizer to split it as it would in running text."""
    setting_names: ClassVar[dict[str, str]] = {}
    """Its own names for the settings below."""
    supported: ClassVar[dict[str, str]] = {"hidden_act": "gelu", "position_embedding_type": "absolute"}
    """The one value that each of these settings may have."""
    blocks_name: ClassVar[str] = "encoder.layer"
    part_names: ClassVar[dict[str, str]] = {
        "subwords": "word_embeddings",
        "positions": "position_embeddings",
        "segments": "token_type_embeddings",
        "norm": "LayerNorm",
        "query": "attention.self.query",
        "key": "attention.self.key",
        "value": "attention.self.value",
        "attention_output": "attention.output.dense",
        "attention_norm": "attention.output.LayerNorm",
        "inner": "intermediate.dense",
        "outer": "output.dense",
        "output_norm": "output.LayerNorm",
    }
    language_head: ClassVar[tuple[str, str, str]] = (
        "cls.predictions.transform.dense",
        "cls.predictions.transform.LayerNorm",
        "cls.predictions",
    )
    """In a checkpoint's masked-language head: the dense layer, its norm, and the owner of each subword's bias."""

    vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_hidden_layers: int
    max_position_embeddings: int
    type_vocab_size: int = 2
    pad_token_id: int = 0
    layer_norm_eps: float = 1e-12
    hidden_dropout_prob: float = 0.1
    attention_probs_dropout_prob: float = 0.1

    def __post_init__(self) -> None:
        if self.num_attention_heads < 1 or self.hidden_size % self.num_attention_heads:
            raise InputError(f"a width of {self.hidden_size} cannot be shared among {self.num_attention_heads} heads")

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        """Build the encoder that the contents of a `config.json` describe."""
        for key, value in cls.supported.items():
            if settings.get(key, value) != value:
                raise InputError(f"it has {key} '{settings[key]}', and only '{value}' is supported")
        names = {field.name: cls.setting_names.get(field.name, field.name) for field in fields(cls)}
        return cls(**{ours: settings[theirs] for ours, theirs in names.items() if settings.get(theirs) is not None})

    def settings(self) -> dict[str, Any]:
        """Return the settings as a `config.json` has them."""
        sizes = {self.setting_names.get(name, name): value for name, value in asdict(self).items()}
        return {"model_type": self.model_type, **self.supported, **sizes}

    @property
    def first_position(self) -> int:
        return 0

    @property
    def embedding_width(self) -> int:
        return self.hidden_size

    @property
    def last_norm(self) -> str:
        return f"layer_{self.num_hidden_layers - 1}/output_norm"

    def embed(self, ops: Operations, ids: Any, positions: Any) -> Rows:
        summed = ops.look_up(SUBWORDS, ids)
        if self.type_vocab_size:
            summed += ops.look_up("embeddings/segments", 0)
        return ops.dropout(ops.norm("embeddings/norm", summed + ops.look_up("embeddings/positions", positions)))

    def block(self, ops: Operations, name: str, hidden: Rows) -> Rows:
        attended = ops.dense(f"{name}/attention_output", ops.attend(name, hidden))
        hidden = ops.norm(f"{name}/attention_norm", ops.residual(hidden, attended))
        update = ops.dense(f"{name}/outer", ops.gelu(ops.dense(f"{name}/inner", hidden)))
        return ops.norm(f"{name}/output_norm", ops.residual(hidden, update))

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        """Return every weight, under our name and in Keras's layout."""
        width, inner, embedded = self.hidden_size, self.intermediate_size, self.embedding_width
        rows = {
            "subwords": self.vocab_size,
            "positions": self.max_position_embeddings,
            "segments": self.type_vocab_size,
        }
        shapes: dict[str, tuple[int, ...]] = {f"embeddings/{name}": (n, embedded) for name, n in rows.items() if n}
        shapes |= {"embeddings/norm/gamma": (embedded,), "embeddings/norm/beta": (embedded,)}
        kernels = dict.fromkeys(["query", "key", "value", "attention_output"], (width, width))
        kernels |= {"inner": (width, inner), "outer": (inner, width)}
        for layer in (f"layer_{number}" for number in range(self.num_hidden_layers)):
            for name, shape in kernels.items():
                shapes |= {f"{layer}/{name}/kernel": shape, f"{layer}/{name}/bias": shape[1:]}
            for name in ("attention_norm", "output_norm"):
                shapes |= {f"{layer}/{name}/gamma": (width,), f"{layer}/{name}/beta": (width,)}
        return shapes

    def published_name(self, name: str) -> str:
        """Return what `transformers` calls one of our weights."""
        layer, part, *leaf = name.split("/")
        owner = layer if layer == "embeddings" else f"{self.blocks_name}.{layer.removeprefix('layer_')}"
        return f"{owner}.{self.part_names[part]}.{_LEAF_NAMES[leaf[0]] if leaf else 'weight'}"


class Bert(Encoder):
    model_type = "bert"
    classifier_class = "BertForTokenClassification"
    body_prefix = "bert"


@dataclass(frozen=True)
class DistilBert(Encoder):
    model_type = "distilbert"
    classifier_class = "DistilBertForTokenClassification"
    body_prefix = "distilbert"
    blocks_name = "transformer.layer"
    language_head = ("vocab_transform", "vocab_layer_norm", "vocab_projector")
    supported: ClassVar[dict[str, str]] = {"activation": "gelu"}
    setting_names: ClassVar[dict[str, str]] = {
        "hidden_size": "dim",
        "intermediate_size": "hidden_dim",
        "num_attention_heads": "n_heads",
        "num_hidden_layers": "n_layers",
        "hidden_dropout_prob": "dropout",
        "attention_probs_dropout_prob": "attention_dropout",
    }
    part_names: ClassVar[dict[str, str]] = Encoder.part_names | {
        "query": "attention.q_lin",
        "key": "attention.k_lin",
        "value": "attention.v_lin",
        "attention_output": "attention.out_lin",
        "attention_norm": "sa_layer_norm",
        "inner": "ffn.lin1",
        "outer": "ffn.lin2",
        "output_norm": "output_layer_norm",
    }

    type_vocab_size: int = 0


@dataclass(frozen=True)
class Electra(Encoder):
    model_type = "electra"
    classifier_class = "ElectraForTokenClassification"
    body_prefix = "electra"

    embedding_size: int = 128

    @property
    def embedding_width(self) -> int:
        return self.embedding_size

    def embed(self, ops: Operations, ids: Any, positions: Any) -> Rows:
        embedded = super().embed(ops, ids, positions)
        return embedded if self.embedding_size == self.hidden_size else ops.dense("embeddings/projection", embedded)

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        projection: dict[str, tuple[int, ...]] = {
            "kernel": (self.embedding_size, self.hidden_size),
            "bias": (self.hidden_size,),
        }
        more = {} if self.embedding_size == self.hidden_size else projection
        return super().weight_shapes() | {f"embeddings/projection/{leaf}": shape for leaf, shape in more.items()}

    def published_name(self, name: str) -> str:
        if name.startswith("embeddings/projection/"):
            return f"embeddings_project.{'bias' if name.endswith('bias') else 'weight'}"
        return super().published_name(name)


@dataclass(frozen=True)
class XlmRoberta(Encoder):
    model_type = "xlm-roberta"
    classifier_class = "XLMRobertaForTokenClassification"
    body_prefix = "roberta"
    language_head = ("lm_head.dense", "lm_head.layer_norm", "lm_head")

    pad_token_id: int = 1

    @property
    def first_position(self) -> int:
        """Positions are numbered from just past the padding id."""
        return self.pad_token_id + 1


class Roberta(XlmRoberta):
    model_type = "roberta"
    classifier_class = "RobertaForTokenClassification"
    # Its byte-level tokenizer marks a word's start with a space: without one, `Madrid` is `Mad` and `rid`.
    word_prefix = " "


ARCHITECTURES = {kind.model_type: kind for kind in (XlmRoberta, Roberta, Bert, DistilBert, Electra)}


def encoder_of(settings: dict[str, Any], name: object) -> Encoder:
    """Return the encoder that the contents of a `config.json` describe. `name` is for the error."""

    try:
        if settings["model_type"] not in ARCHITECTURES:
            raise InputError(f"it has model_type '{settings['model_type']}'. Supported: {', '.join(ARCHITECTURES)}")
        return ARCHITECTURES[settings["model_type"]].from_settings(settings)
    except InputError as error:
        raise InputError(f"Cannot use the encoder {name}: {error}.") from None
    except (TypeError, KeyError) as error:
        raise InputError(f"{name} does not have an encoder's configuration ({error!r}).") from error
