"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Model = Annotated[str, Argument(metavar="MODEL", help="A model's folder, spanglish, lookup, or hf:NAME.")]
_RECIPES = "A TOML file, or one of: crf, small, light, multilingual, calcs2018, xlmr, gazetteer-moe, best, fast."
Recipe = Annotated[str, Argument(metavar="RECIPE|MODEL", help=f"{_RECIPES} A model, such as spanglish, is fine-tuned.")]
TrainFiles = Annotated[list[Path], Option("--train", metavar="FILE", help="A labelled corpus. Can be repeated.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a recipe key, as in members.epochs=5.")
]
Teacher = Annotated[
    str | None, Option(metavar="MODEL", help="Distil this model, or one trained first from this recipe.")
]
Unlabelled = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Text for the teacher to label or, with none, to pretrain on. Can be repeated."),
]
Spark = Annotated[str | None, Option(metavar="URL", help="Run them on this Spark master, such as local[4].")]
Log = Annotated[Path | None, Option(metavar="DIR", help="Write scalars for TensorBoard there.")]
Seed = Annotated[int | None, Option(min=0, help="The random seed, in place of the recipe's.")]
Force = Annotated[bool, Option("--force", help="Replace what an earlier run left at --out.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]

LanguagesFrom = Annotated[
    str | None, Option(metavar="MODEL", help="Take each word's language from this model, such as spanglish.")
]
Encoding = Annotated[str, Option(help="The encoding of the text files.")]

_LIST = "An index, a table of name and type, or TYPE=FILE with a name on each line. Can be repeated."
MoreLists = Annotated[
    list[str] | None, Option("--gazetteer", metavar="PATH", help=f"Names to add to the recipe's. {_LIST}")
]
OtherLists = Annotated[
    list[str] | None, Option("--gazetteer", metavar="PATH", help=f"Names for the networks to read. {_LIST}")
]
Overlay = Annotated[
    list[str] | None, Option(metavar="PATH", help=f"Names that are always found, whatever their types. {_LIST}")
]
MinScore = Annotated[float, Option(min=0, max=1, metavar="P", help="Leave out entities whose score is below this.")]
KeepLists = Annotated[
    bool, Option("--keep-gazetteer/--replace-gazetteer", help="Whether the model's own names stay beside --gazetteer.")
]

Device = Annotated[Literal["auto", "cpu", "gpu"], Option(help="auto takes a GPU when there is one.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads. All of them by default.")]
Precision = Annotated[
    Literal["float32", "bfloat16", "auto"] | None, Option(help="The transformer's precision, in place of the model's.")
]
