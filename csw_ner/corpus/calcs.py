"""The CALCS organisers' download has offsets but no tokens. This cuts the tokens out of the tweets' text."""

from collections.abc import Sequence

from csw_ner.corpus.rows import Row
from csw_ner.errors import InputError
from csw_ner.storage.lines import StrPath, read_lines


def read_tweets(path: StrPath, encoding: str) -> dict[str, str]:
    """Tweet id to text, from tab-separated lines of id, user and text."""
    tweets = {}
    for number, line in read_lines(path, encoding):
        if not line.strip():
            continue
        fields = line.split("\t", 2)
        if len(fields) != 3:
            raise InputError(f"{path}, line {number}: expected a tweet id, a user id and text, with tabs between.")
        tweets[fields[0].strip()] = fields[2]
    return tweets


def tokens_from_offsets(rows: Sequence[Row], roles: Sequence[str], tweets: dict[str, str], path: StrPath) -> list[str]:
    columns = [roles.index(role) for role in ("id", "start", "end")]
    tokens = []
    for row in rows:
        tweet, start, last = (row.fields[column].strip() for column in columns)
        if tweet not in tweets:
            raise InputError(f"{path}, line {row.line}: tweet {tweet} is not in the file given with --text.")
        if not (start.isdecimal() and last.isdecimal() and int(start) <= int(last) < len(tweets[tweet])):
            raise InputError(
                f"{path}, line {row.line}: offsets {start} to {last} do not lie in tweet {tweet}, "
                f"which has {len(tweets[tweet])} characters."
            )
        tokens.append(tweets[tweet][int(start) : int(last) + 1])
    return tokens
