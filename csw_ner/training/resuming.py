"""The folder beside `--out` in which an unfinished run keeps its checkpoints and its finished members."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from csw_ner.errors import InputError
from csw_ner.files.atomic import side_path, sole_use
from csw_ner.files.code_hashes import hash_package
from csw_ner.files.hashing import hash_value
from csw_ner.files.lines import StrPath
from csw_ner.files.manifest import FolderFormat
from csw_ner.model.model import MODEL_FORMAT
from csw_ner.networks.member import History, MemberTask
from csw_ner.networks.trained import RUNTIMES, TrainedMember
from csw_ner.resources.cache import private_folder
from csw_ner.training.plan import Plan

logger = logging.getLogger(__name__)

# Only the code that wrote one reads it, so it follows the model's format and has no history of its own.
_MEMBER_FORMAT = FolderFormat("trained member", MODEL_FORMAT.version)


@contextmanager
def checkpoints_for(plan: Plan, out: StrPath) -> Iterator[Path]:
    """Yield a folder that is this run's alone. It is removed once the run has succeeded."""
    folder, code = side_path(out, "checkpoints"), hash_package()[:16]
    # The epochs are left out of the name, so that an interrupted run can be given more.
    recipe = plan.recipe.with_values({"members.epochs": 1} if plan.recipe.networks else {})
    this_run = folder / f"{code}-{hash_value([recipe.model_dump(), plan.hashes])[:16]}"
    with sole_use(folder / "lock", f"Another run is training a model for {out}. Wait for it, or choose another --out."):
        others = [entry for entry in private_folder(folder).iterdir() if entry.is_dir() and entry != this_run]
        unusable = [entry for entry in others if not entry.name.startswith(code)]
        if others and not this_run.exists():
            cause = "another version of csw_ner's code" if others == unusable else "another recipe or other data"
            logger.warning("The unfinished run for %s had %s, so training starts anew.", out, cause)
        for entry in unusable:
            shutil.rmtree(entry, ignore_errors=True)
        yield this_run
    shutil.rmtree(folder, ignore_errors=True)


def keep_member(member: TrainedMember, history: History, task: MemberTask, checkpoints: Path) -> None:
    fields = {"config": task.config.model_dump(), "history": history, "runtime": member.runtime}
    with _MEMBER_FORMAT.writing(checkpoints / f"member-{task.number}", fields, force=True) as folder:
        member.save(folder)


def finished_member(task: MemberTask, checkpoints: Path) -> tuple[TrainedMember, History] | None:
    """Return the member that `keep_member` kept, if it is whole and has the task's keys."""
    folder = checkpoints / f"member-{task.number}"
    with suppress(InputError), _MEMBER_FORMAT.opening(folder) as saved:
        if saved.manifest["config"] == task.config.model_dump():
            logger.info("Resuming after member %d", task.number)
            runtime = RUNTIMES[saved.manifest["runtime"]]
            member = runtime.load(saved, task.config, task.labels, task.train.resources, task.precision)
            return member, saved.manifest["history"]
    shutil.rmtree(folder, ignore_errors=True)
    return None
