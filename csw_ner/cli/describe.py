from csw_ner.cli import options
from csw_ner.cli.shared import computes
from csw_ner.display.terminal import show


@computes
def describe(model: options.Model) -> None:
    """Print a model's layers, sizes, scores and recipe.

    Example: csw-ner describe spanglish
    """
    from csw_ner.display import description
    from csw_ner.saving.source import open_model

    show(description.describe(open_model(model)))
