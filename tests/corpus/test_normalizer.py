import pytest

from csw_ner.corpus.normalizer import normalize


@pytest.mark.parametrize(
    ("token", "expected"),
    [
        ("https://t.co/x", "<url>"),
        ("#España", "<hashtag>"),
        ("20.50", "<number>"),
        ("n't", "nt"),
        (":-)", "<smile>"),
        ("xD", "<laugh>"),
        (":'(", "<sad>"),
        ("<3", "<heart>"),
        *((token, token) for token in ["'", "#", "U2", "Madrid", "RED"]),
    ],
)
def test_replacements(token, expected):
    assert normalize(token) == expected
