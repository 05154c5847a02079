from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import csw_ner
from csw_ner.cli.shared import computes


@computes
def fetch(
    resources: Annotated[
        list[str] | None, Argument(metavar="NAME...", help="Recipes or resources. None lists the resources.")
    ] = None,
    mirror: Annotated[str | None, Option(metavar="URL", help="A server with the files at URL/RESOURCE/FILE.")] = None,
    copies: Annotated[
        list[Path] | None, Option("--from", metavar="FOLDER", help="Take any copies that lie there. Can be repeated.")
    ] = None,
) -> None:
    """Get all that a recipe needs into the cache, which CSW_NER_CACHE can move. A broken download resumes.

    Example: csw-ner fetch calcs2018
    """
    from csw_ner.fetching.catalogue import catalogue

    if not resources:
        print("\n".join(f"{name:18} {entry['about']}" for name, entry in catalogue().items()))
    for name in resources or ():
        print(csw_ner.fetch(name, mirror=mirror, copies=copies or ()))
