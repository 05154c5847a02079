"""Which kinds of token must not be replaced, because names are made of them."""

from collections import Counter
from collections.abc import Collection, Iterable

from csw_ner.corpus.sentence import Sentence
from csw_ner.text.normalizer import token_kind

_NEXT_TO_NEVER = 0.01


def kinds_in_names(sentences: Iterable[Sentence], kinds: Collection[str]) -> dict[str, int]:
    """Those of the `kinds` that at least one entity in a hundred holds, and how many entities do."""
    mentions = [sentence.mention(span) for sentence in sentences for span in sentence.spans()]
    counts = Counter(kind for mention in mentions for kind in set(map(token_kind, mention)))
    return {kind: counts[kind] for kind in kinds if counts[kind] >= max(1, _NEXT_TO_NEVER * len(mentions))}
