"""The CALCS organisers' download has offsets but no tokens. This cuts the tokens out of the tweets' text."""

from collections.abc import Sequence

from csw_ner.corpus.layouts.rows import Row
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath, read_lines
from csw_ner.files.remarks import Remarks

# What download scripts write in place of a tweet that has been deleted.
_GONE = {"", "not found", "not available"}


def read_tweets(path: StrPath, encoding: str) -> dict[str, str]:
    """Tweet id to text, from tab-separated lines of id, user and text."""
    tweets = {}
    for number, line in read_lines(path, encoding):
        if not line.strip():
            continue
        fields = line.split("\t", 2)
        if len(fields) > 1 and fields[-1].strip().lower() in _GONE:
            continue
        if len(fields) != 3:
            raise InputError(f"{path}, line {number}: expected a tweet id, a user id and text, with tabs between.")
        tweets[fields[0].strip()] = fields[2]
    return tweets


def with_tokens_from_tweets(
    rows: Sequence[Row], roles: Sequence[str], text: StrPath, encoding: str, remarks: Remarks
) -> list[Row]:
    """The rows with their token as one more field. Deleted tweets are skipped, as in the organisers' own script."""
    tweets, columns = read_tweets(text, encoding), [roles.index(role) for role in ("id", "start", "end")]
    found = []
    for row in rows:
        tweet, start, last = (row.fields[column].strip() for column in columns)
        if tweet not in tweets:
            if row.opens_sentence:
                remarks.set_aside(f"tweets that are not in {text}", row.line)
            continue
        if not (start.isdecimal() and last.isdecimal() and int(start) <= int(last) < len(tweets[tweet])):
            raise InputError(
                f"{remarks.at(row.line)}: offsets {start} to {last} do not lie in tweet {tweet}, "
                f"which has {len(tweets[tweet])} characters."
            )
        found.append(row._replace(fields=[*row.fields, tweets[tweet][int(start) : int(last) + 1]]))
    if not found:
        raise InputError(f"None of the tweets of {remarks.path} is in {text}, the file given with --text.")
    return found
