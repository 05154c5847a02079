"""Scalars for TensorBoard."""

from collections.abc import Iterable
from pathlib import Path

from csw_ner.errors import InputError
from csw_ner.extras import require
from csw_ner.files.lines import StrPath


class TensorBoardLog:
    """Making one finds a missing library or an unusable folder, so do it before training."""

    def __init__(self, folder: StrPath) -> None:
        require("tensorboard", "--log")
        self._folder = Path(folder)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write logs to {folder}: {error.strerror}.") from error

    def write(self, run: str, points: Iterable[tuple[str, int, float | None]]) -> None:
        """Each point is a name, a step and a value. They are on disk when this returns."""
        from tensorboard.summary import Writer

        writer = Writer(str(self._folder / run))
        for name, step, value in points:
            if value is not None:
                writer.add_scalar(name, value, step)
        writer.close()
