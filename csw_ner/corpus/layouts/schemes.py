"""From a file's tags, as it spells them, to ours."""

from collections import Counter
from collections.abc import Collection, Sequence

import regex

from csw_ner.corpus.layouts.base import ReadOptions, as_list
from csw_ner.corpus.tags import OUTSIDE, parse_tag
from csw_ner.errors import InputError
from csw_ner.files.tables import Remarks

UNTYPED = "ENTITY"

_BARE_TYPE = regex.compile(r"[\p{L}_][\w./-]*")


def is_untyped(values: Collection[str], outside: str) -> bool:
    """Whether tags are bare prefixes, such as `B` and `I`. The ARK part-of-speech tags have neither of those two."""
    letters = {value.upper() for value in values if parse_tag(value, outside) != OUTSIDE}
    return bool(letters & set("BI")) and letters <= set("BIESLUM")


def is_io(values: Collection[str], outside: str) -> bool:
    """Whether the tags are bare types such as `PER`, which is the IO scheme. Beside `B-PER`, it is a mistake."""
    tags = {value: parse_tag(value, outside) for value in values}
    return set(tags.values()) == {OUTSIDE, None} and all(tags[v] or _BARE_TYPE.fullmatch(v) for v in values)


def read_tags(values: Sequence[str], lines: Sequence[int], options: ReadOptions, remarks: Remarks) -> list[str]:
    """Parse all the tags of a file at once, since its scheme shows only in the whole. `lines` are for errors."""
    values = [value.strip() for value in values]

    def refusal(value: str, fault: str) -> InputError:
        return InputError(f"{remarks.at(lines[values.index(value)])}: {fault}")

    counts = Counter(values)
    spelled = {value: value for value in counts}
    if counts and all(value.isdecimal() and value not in as_list(options.outside) for value in counts):
        if options.tag_names is None:
            raise refusal(values[0], "the tags are numbers. Name them in order, as in --tag-names O,B-PER,I-PER.")
        names = {str(number): name for number, name in enumerate(as_list(options.tag_names))}
        if unnamed := [value for value in counts if value not in names]:
            raise refusal(unnamed[0], f"there is a tag {unnamed[0]}, but --tag-names gives only {len(names)} names.")
        spelled = {value: names[value] for value in counts}

    tags = {value: parse_tag(text, options.outside) for value, text in spelled.items()}
    if is_untyped(spelled.values(), options.outside):
        tags = {value: tag or parse_tag(f"{spelled[value]}-{UNTYPED}") for value, tag in tags.items()}
    elif is_io(spelled.values(), options.outside):
        tags = {value: tag or f"I-{spelled[value]}" for value, tag in tags.items()}

    if OUTSIDE not in tags.values() and len(counts) < len(values):
        # With no `O`, the commonest value is likely to be this corpus's word for it, so it is blamed first.
        tags = {value: tags[value] for value, _ in counts.most_common()}
    spellings: dict[str, str] = {}
    for value, tag in tags.items():
        if tag is None:
            fault = f"{spelled[value]!r} is not a tag such as {options.outside}, B-PER or I-PER."
            raise refusal(value, fault + _remedy(value, values[0], counts))
        first = spellings.setdefault(tag[2:].casefold(), tag[2:])
        if first != tag[2:]:
            raise refusal(value, f"the types '{tag[2:]}' and '{first}' differ only in letter case. Spell it one way.")
    return [tags[value] or OUTSIDE for value in values]


def _remedy(value: str, first: str, counts: Counter[str]) -> str:
    if value == first and counts[value] == 1:
        return " If that row is a heading, delete it or spell it token and label."
    if value and counts[value] == max(counts.values()):
        return f" If it marks words outside every entity, pass --outside {value}."
    return ""
