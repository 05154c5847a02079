import pytest
import twokenize
from hypothesis import assume, given
from hypothesis import strategies as st

from csw_ner import tokenize
from csw_ner.corpus import tokenizer
from csw_ner.corpus.folding import fold


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#España", "#España"),
        ("¿Viste a (José)?", "¿ Viste a ( José ) ?"),
        ("Messi😍😍", "Messi 😍😍"),
        ("I'm sure, don’t!", "I 'm sure , do n’t !"),
        ("(Ana's) 👩‍🎓🇵🇷", "( Ana 's ) 👩‍🎓🇵🇷"),
        ("R.I.P 3:00 $20.50 :-) Lima:')", "R.I.P 3:00 $20.50 :-) Lima :')"),
        ("tú&amp;yo http://t.co/a_b", "tú &amp; yo http://t.co/a_b"),
        ("在北京，ok नमस्ते", "在 北 京 ， ok नमस्ते"),
        (" \u00a0", ""),
    ],
)
def test_tokens(text, expected):
    assert [token.text for token in tokenize(text)] == expected.split()


@given(st.text() | st.text("ab'’ñ.:)(#@&;¿😍 \u200d\ufe0f\x1c\x85\u180e"))
def test_offsets_slice_back_and_only_whitespace_is_lost(text):
    tokens = tokenize(text)
    assert all(token.text and text[token.start : token.end] == token.text for token in tokens)
    assert fold("".join(token.text for token in tokens)) == fold("".join(text.split()))


def test_a_long_run_never_reaches_twokenize_whole(monkeypatch):
    lengths = []
    original = twokenize.simpleTokenize
    monkeypatch.setattr(twokenize, "simpleTokenize", lambda text: lengths.append(len(text)) or original(text))
    link = "https://example.org/" + "a" * 500
    assert [token.text for token in tokenize(link)] == [link]
    assert "".join(token.text for token in tokenize("ja-" * 2000)) == "ja-" * 2000
    assert max(lengths) < 200


@given(st.from_regex(tokenizer._WHOLE, fullmatch=True) | st.sampled_from(["@o_O", "#xD", "8D", "añoD", "@T_T"]))
def test_the_short_cut_takes_only_what_the_rules_would_leave_whole(run):
    assume(len(run) < 100)
    assert tokenizer._split_run(run) == (run,)


def test_unbroken_chinese_is_split_except_in_a_hashtag_and_the_danda_stands_apart():
    assert len(tokenize("北京" * 100_000)) == 200_000
    assert [token.text for token in tokenize("在#北京😍好 है। जी॥")] == ["在", "#北京", "😍", "好", "है", "।", "जी", "॥"]
