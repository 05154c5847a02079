"""Training, from top to bottom: resolve a plan, build its training set, train each member, and combine them."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from csw_ner.corpus.reading import Corpus
from csw_ner.corpus.scoring import Scores, score
from csw_ner.corpus.sentence import Sentence, hash_sentences
from csw_ner.corpus.splits import check_overlap, count_overlap, split_folds
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import protecting_inputs
from csw_ner.model.languages import LanguageTagger
from csw_ner.model.model import MODEL_FORMAT, Model
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.member import Epoch, History, MemberTask
from csw_ner.networks.trained import TrainedMember
from csw_ner.progress import TensorBoardLog, track
from csw_ner.resources.cache import cached_array
from csw_ner.resources.gazetteer.lists import GazetteerSource
from csw_ner.runtime import free_memory
from csw_ner.tagging.tagger import Tagger
from csw_ner.training.combining import combine, without_training
from csw_ner.training.plan import Plan, TrainingData, resolve, warn_about
from csw_ner.training.resuming import checkpoints_for, finished_member, keep_member
from csw_ner.training.start import Start, load_recipe
from csw_ner.training.training_set import TrainingSet, texts_to_teach, training_set

if TYPE_CHECKING:
    import keras

logger = logging.getLogger(__name__)

_SENTENCES_TO_TEACH_AT_ONCE = 2_000


@protecting_inputs()
def train(
    recipe: Start,
    train: Corpus,
    dev: Corpus | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    gazetteer: GazetteerSource | Iterable[GazetteerSource] | None = None,
    seed: int | None = None,
    out: StrPath | None = None,
    force: bool = False,
    on_epoch: Callable[[Epoch], None] | None = None,
    callbacks: "Sequence[keras.callbacks.Callback]" = (),
    log: StrPath | None = None,
) -> Tagger:
    """Train a recipe, or fine-tune a model. If the data has language ids, the model learns those too.

    Args:
        recipe: A built-in recipe's name, a TOML file or a `Recipe`. Or a model: a `Tagger`, or what `load` opens.
        train: A labelled corpus: a file, or a list of files and sentences.
        dev: Another, to score each epoch on.
        overrides: Values for dotted recipe keys, such as `members.epochs`.
        gazetteer: Lists of names, beside the recipe's own.
        seed: In place of the recipe's.
        out: Where to save the model. Until then a checkpoint is kept beside it, from which the same call resumes.
        force: Replace a model that is already at `out`.
        on_epoch: Called after each epoch with its `member`, `number`, `loss` and `dev_f1`.
        callbacks: Keras callbacks, to which each member is one run. Their logs hold `loss` and, with dev, `val_f1`.
        log: A folder for TensorBoard's scalars.

    Returns:
        The trained tagger.

    Example:
        tagger = csw_ner.train("spanglish", "my-200-tweets.conll", out="model")
    """
    overrides = {**(overrides or {}), **({} if seed is None else {"seed": seed})}
    plan = resolve(load_recipe(recipe, overrides), TrainingData.read_with_ids(recipe, train, dev, gazetteer))
    warn_about(plan)
    if plan.data.dev:
        check_overlap(count_overlap(plan.data.train, plan.data.dev), len(plan.data.dev), "dev", may_refuse=False)
    if callbacks:
        if {member.framework for member in plan.recipe.networks} != {"keras"}:
            raise InputError("Keras callbacks need a recipe of neural networks in Keras. Use on_epoch.")
        plan = replace(plan, provenance={**plan.provenance, "callbacks": True})
    if log is not None:
        on_epoch = partial(_log_epoch, TensorBoardLog(log), on_epoch)
    if out is None:
        return Tagger(_train_with_languages(plan, None, on_epoch, callbacks))
    MODEL_FORMAT.check_target(out, force=force)
    with checkpoints_for(plan, out) as checkpoints:
        tagger = Tagger(_train_with_languages(plan, checkpoints, on_epoch, callbacks))
        free_memory()
        tagger.save(out, force=force)
    return tagger


def _train_with_languages(
    plan: Plan, checkpoints: Path | None, on_epoch: Callable[[Epoch], None] | None, callbacks: Sequence[Any]
) -> Model:
    """Train a model that will be kept. Those that are only scored on their entities need no languages."""
    model = train_model(plan, checkpoints, on_epoch, callbacks) if plan.data.train else without_training(plan)
    return replace(model, languages=languages_for(model, plan))


def languages_for(model: Model, plan: Plan) -> LanguageTagger | None:
    """Learn the language ids of the plan's data or, if it has none, keep those of its source."""
    if not (sentences := plan.data.with_ids):
        return plan.source.languages if plan.source else None
    return LanguageTagger.fit(model.prepare(sentences), knows_names=bool(model.members))


def train_model(
    plan: Plan,
    checkpoints: Path | None = None,
    on_epoch: Callable[[Epoch], None] | None = None,
    callbacks: Sequence[Any] = (),
) -> Model:
    """Run the steps that follow `resolve`. With a folder of `checkpoints`, a killed run resumes."""
    data = training_set_of(plan, checkpoints)
    trained = []
    for number in range(len(plan.recipe.members)):
        task = replace(member_task(plan, data, number), on_epoch=on_epoch, callbacks=callbacks)
        trained.append(train_member(task, checkpoints))
    members, histories = zip(*trained)
    return combine(plan, data, members, histories)


def training_set_of(plan: Plan, checkpoints: Path | None = None) -> TrainingSet:
    """Step 2: build the training set, with the help of any scout or teacher."""
    return training_set(plan, _scout_probabilities(plan), _teacher_probabilities(plan, checkpoints))


def member_task(plan: Plan, data: TrainingSet, number: int) -> MemberTask:
    recipe, config = plan.recipe, plan.recipe.members[number]
    return MemberTask(
        config=config,
        labels=plan.labels,
        train=data.for_members if config.use_scout else data.without_scout,
        dev=data.dev,
        number=number,
        seed=int(np.random.default_rng([recipe.seed, config.seed_at(number)]).integers(2**31)),
        precision=recipe.precision,
        source=plan.source.members[number % len(plan.source.members)] if plan.source else None,
        pretraining_text=data.pretraining_text if number in recipe.pretrained_members else None,
    )


def train_member(task: MemberTask, checkpoints: Path | None) -> tuple[TrainedMember, History]:
    """Step 3: let a member train itself, unless an earlier run has finished it. Only its arrays stay in memory."""
    if checkpoints is not None:
        if finished := finished_member(task, checkpoints):
            return finished
        task = replace(task, checkpoint=checkpoints / f"member-{task.number}.safetensors")
    member, history = kind_of(task.config).part("train")(task)
    free_memory()
    if checkpoints is not None:
        keep_member(member, history, task, checkpoints)
    return member, history


class ScoredRun(NamedTuple):
    plan: Plan
    model: Model
    predicted: list[Sentence]
    scores: Scores
    tagging_seconds: float
    """The processor time that `predicted` took."""


def train_and_score(
    plan: Plan,
    scored: Sequence[Sentence],
    checkpoints: Path | None = None,
    on_epoch: Callable[[Epoch], None] | None = None,
) -> ScoredRun:
    """Train on one split and score its other part. Searches, benchmarks and held-out folds all come through here."""
    model = train_model(plan, checkpoints, on_epoch)
    started = time.process_time()
    predicted = Tagger(model).predict(scored)
    return ScoredRun(plan, model, predicted, score(scored, predicted), time.process_time() - started)


def _scout_probabilities(plan: Plan) -> np.ndarray | None:
    """Return probabilities for the training sentences, each from a scout that was trained on the other folds."""
    if (scout := plan.scout) is None:
        return None

    def look(rest: Sequence[Sentence], fold: Sequence[Sentence]) -> np.ndarray:
        logger.info("Mining hard negatives in one of %d folds", plan.recipe.scout.folds)
        model = train_model(resolve(scout.recipe, scout.data.for_split(rest, fold), scout))
        return model.word_probabilities(fold, plan.labels)

    by_text: dict[Sequence[str], np.ndarray] = {}
    for rest, fold in split_folds(plan.for_members, plan.recipe.scout.folds):
        key = [plan.hashes["scout"], hash_sentences(rest), hash_sentences(fold), plan.labels.types]
        rows = cached_array("scouted", key, partial(look, rest, fold))
        by_text |= dict(zip((sentence.tokens for sentence in fold), np.split(rows, np.cumsum(list(map(len, fold))))))
    return np.concatenate([by_text[sentence.tokens] for sentence in plan.for_members])


def _teacher_probabilities(plan: Plan, checkpoints: Path | None) -> np.ndarray | None:
    """Return the teacher's probabilities for `texts_to_teach`. A teacher is trained only if the cache lacks some.

    They are cached in pieces. No piece spans two texts, so the work on unlabelled text outlives new training data.
    """
    if (given := plan.teacher) is None:
        return None

    @cache
    def teacher() -> Model:
        if isinstance(given, Model):
            return given
        logger.info("Training the teacher first. To keep one, train it yourself and give its folder as --teacher.")
        return train_model(given, checkpoints and checkpoints / "teacher")

    def taught(sentences: Sequence[Sentence]) -> np.ndarray:
        key = [plan.hashes["teacher"], hash_sentences(sentences)]
        return cached_array("taught", key, lambda: teacher().word_probabilities(sentences, plan.labels))

    texts, size = texts_to_teach(plan), _SENTENCES_TO_TEACH_AT_ONCE
    logger.info("The teacher has %s sentences to label", f"{sum(map(len, texts)):,}")
    pieces = [text[start : start + size] for text in texts for start in range(0, len(text), size)]
    return np.concatenate(list(map(taught, track(pieces, "Teaching"))))


def _log_epoch(log: TensorBoardLog, then: Callable[[Epoch], None] | None, epoch: Epoch) -> None:
    log.write(f"member-{epoch.member}", [("loss", epoch.number, epoch.loss), ("dev_f1", epoch.number, epoch.dev_f1)])
    if then is not None:
        then(epoch)
