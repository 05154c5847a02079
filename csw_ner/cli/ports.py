import json
import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import computes, reads_corpora
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_file, require_tokens
from csw_ner.files.atomic import check_writable, write_text
from csw_ner.reports.terminal import show

logger = logging.getLogger(__name__)
app = Typer(
    name="ports",
    help="Move weights to PyTorch and back, and compare the two.\n\nExample: csw-ner ports compare model dev.conll",
)

File = Annotated[Path, Argument(metavar="FILE", help="A corpus, labelled or not.")]
Raw = Annotated[bool, Option("--raw", help="FILE has a raw text on each line.")]
Out = Annotated[Path, Option(metavar="FILE", help="The safetensors file to write.")]


@app.command()
@computes
def export(model: options.Model, out: Out) -> None:
    """Write a model's weights as the PyTorch twin's state dict.

    Example: csw-ner ports export model --out weights.safetensors
    """
    from csw_ner.ports import export_weights

    export_weights(model, out)
    logger.info("Wrote %s", out)


@app.command("import")
@computes
def import_(
    model: options.Model,
    weights: Annotated[Path, Argument(metavar="WEIGHTS", help="The twin's state dict, as safetensors.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the new model goes.")],
    force: options.Force = False,
) -> None:
    """Save a copy of a model with weights from PyTorch.

    Example: csw-ner ports import model weights.safetensors --out model-from-torch
    """
    from csw_ner.ports import import_weights

    import_weights(model, weights, out, force=force)
    logger.info("Saved the model in %s", out)


@app.command()
@computes
@reads_corpora
def dump(
    model: options.Model,
    file: File,
    out: Out,
    gradients: Annotated[
        bool, Option("--gradients", help="Add the loss and its gradients. FILE needs labels.")
    ] = False,
    raw: Raw = False,
    *,
    reading: ReadOptions,
) -> None:
    """Write a model's inputs and every stage's activations, to check a port of your own against.

    Example: csw-ner ports dump model sample.conll --out stages.safetensors
    """
    from csw_ner.ports import dump_stages

    dump_stages(model, _read(file, raw, reading), out, gradients=gradients)
    logger.info("Wrote %s", out)


@app.command()
@computes
@reads_corpora
def compare(
    model: options.Model,
    file: File,
    against: Annotated[
        Literal["torch", "onnx"] | None, Option(help="What to hold against Keras. The PyTorch twin by default.")
    ] = None,
    activations: Annotated[
        Path | None,
        Option(metavar="FILE", help="Your own port's arrays, with any names, padded or packed."),
    ] = None,
    pairs: Annotated[
        list[str] | None, Option("--map", metavar="YOURS=STAGE", help="Say which stage one of your arrays is.")
    ] = None,
    steps: Annotated[int, Option(min=0, help="Also train both for this many steps. FILE needs labels.")] = 0,
    tolerance: Annotated[
        float | None, Option(min=0, help="The difference past which a stage departs. By default, 1e-4 plus rounding.")
    ] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write the comparison as a web page.")] = None,
    as_json: options.Json = False,
    raw: Raw = False,
    *,
    reading: ReadOptions,
) -> None:
    """Run Keras and a port on a file in float32, and report where they differ. It exits with 1 if they do.

    Example: csw-ner ports compare model dev.conll
    """
    from csw_ner.ports import compare_ports
    from csw_ner.ports.report import format_ports, ports_page

    if html:
        check_writable(html)
    sentences = _read(file, raw, reading)
    if wrong := [pair for pair in pairs or () if "=" not in pair]:
        raise csw_ner.InputError(f"--map takes YOURS=STAGE, not '{wrong[0]}'.")
    names = {yours: stage for yours, _, stage in (pair.rpartition("=") for pair in pairs or ())}
    found = compare_ports(
        model, sentences, against=against, activations=activations, names=names, tolerance=tolerance, steps=steps
    )
    if html:
        write_text(html, ports_page(found))
    show(json.dumps(found.to_dict()) if as_json else format_ports(found))
    raise Exit(1 if found.first_departure or (found.training and found.training.first_departure) else 0)


def _read(file: Path, raw: bool, reading: ReadOptions) -> "list[csw_ner.Sentence]":
    from csw_ner.corpus.texts import read_texts

    if raw:
        texts = (record.joined for record in read_texts(file, encoding=reading.encoding))
        return [csw_ner.Sentence([token.text for token in csw_ner.tokenize(text)]) for text in texts]
    return require_tokens(read_file(file, reading), file)
