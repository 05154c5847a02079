"""How well a model learned each type, when there is no dev data to score it on."""

import logging
from collections.abc import Sequence

from csw_ner.corpus.scoring import Scores, score
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.splits import split_folds
from csw_ner.model.recipe import Recipe
from csw_ner.resources.gazetteer.index import Gazetteer
from csw_ner.tagging.tagger import Tagger
from csw_ner.training.line import train_and_score
from csw_ner.training.plan import TrainingData, resolve

logger = logging.getLogger(__name__)

_FOLDS = 2
_MOST_WORDS_TO_FOLD = 4000
_MOST_SENTENCES_TO_SCORE = 1000


def assess(tagger: Tagger, train: Sequence[Sentence], lists: Gazetteer) -> tuple[Scores, str]:
    """Return scores from held-out folds where training is quick, or else from the training data, and a line to say
    which.
    """
    recipe, train = tagger.recipe, [sentence for sentence in train if len(sentence)]
    named = [sentence for sentence in train if sentence.spans()]
    sample = train if len(train) <= _MOST_SENTENCES_TO_SCORE else named[:_MOST_SENTENCES_TO_SCORE]
    own = tagger.evaluate(sample)
    if missed := [name for name, scores in own.types.items() if scores.gold and not scores.recall]:
        logger.warning(
            "The model finds no %s even in its training data. Add examples, or raise members.epochs.",
            " or ".join(missed),
        )
    if not _is_quick(recipe, train) or len({sentence.tokens for sentence in named}) < 2 * _FOLDS:
        return own, f"Scored on {len(sample):,} training sentences. New text will score lower: measure it with --dev."
    logger.info("With no dev data, training again on %d folds, to score sentences that were held out", _FOLDS)
    gold: list[Sentence] = []
    predicted: list[Sentence] = []
    for taught, held_out in split_folds(train, _FOLDS):
        if not any(sentence.spans() for sentence in taught):
            return own, "Scored on the training sentences, since they have too few entities to hold any out."
        plan = resolve(recipe, TrainingData(taught, lists=lists, withheld=held_out))
        gold += held_out
        predicted += train_and_score(plan, held_out).predicted
    return score(gold, predicted), f"Scored on {_FOLDS} held-out folds. The saved model has learned from all of them."


def _is_quick(recipe: Recipe, train: Sequence[Sentence]) -> bool:
    is_plain = len(recipe.members) == 1 and not (recipe.teacher.model or recipe.scout.recipe or recipe.decoder.held_out)
    return is_plain and recipe.runs_best_on_one_thread and sum(map(len, train)) <= _MOST_WORDS_TO_FOLD
