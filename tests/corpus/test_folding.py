"""Text gives the same entities however it was typed, at offsets into the text as given."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import csw_ner
from csw_ner import Gazetteer, Sentence, tokenize
from csw_ner.corpus.folding import fold
from csw_ner.corpus.tokenizer import split_sentences
from csw_ner.networks.inputs import Inputs
from csw_ner.resources.collection import Resources

INVISIBLE = "\u200b\u200e\u200f\u00ad\u2060\ufeff\u2066\u200d"


def bold(letter):
    if not (letter.isascii() and letter.isalpha()):
        return letter
    return unicodedata.lookup(f"MATHEMATICAL BOLD {'CAPITAL' if letter.isupper() else 'SMALL'} {letter.upper()}")


def wide(character):
    return chr(ord(character) + 0xFEE0) if "!" <= character <= "~" else character


@st.composite
def retyped(draw, texts):
    text = draw(st.sampled_from(texts))
    ways = [str, bold, wide, lambda c: unicodedata.normalize("NFD", c), *(lambda c, m=m: c + m for m in INVISIBLE)]
    return text, "".join(draw(st.sampled_from(ways))(c) if c < "\u0250" else c for c in text)


@pytest.fixture(scope="module")
def taggers(gated, moe):
    return [csw_ner.load("spanglish"), gated, moe, csw_ner.load("lookup").with_gazetteer(Gazetteer([("Perú", "LOC")]))]


@given(data=st.data())
def test_retyping_changes_no_entity_and_no_score(data, taggers, train_set):
    texts = ["¿Viste Perú, o (Lima)? I don't ❤️", *(" ".join(sentence.tokens) for sentence in train_set[:30])]
    text, typed = data.draw(retyped(texts))
    assert [fold(token.text) for token in tokenize(typed)] == [token.text for token in tokenize(text)]
    for tagger in taggers:
        plain, other = tagger.tag([text])[0], tagger.tag([typed])[0]
        assert [(fold(typed[e.start : e.end]), e.label, e.score) for e in other.entities] == [
            (e.text, e.label, e.score) for e in plain.entities
        ]


@given(st.text(st.characters(codec="utf-8") | st.sampled_from(INVISIBLE + "\u0301a ")))
def test_tokens_hold_all_that_is_visible(text):
    tokens = tokenize(text)
    assert all(text[token.start : token.end] == token.text for token in tokens)
    assert "".join(fold(token.text) for token in tokens).replace(" ", "") == "".join(
        "".join(map(fold, text.split())).split()
    )


@pytest.mark.parametrize("text", ["👩‍🎓", "❤️", "1️⃣", "می\u200cخواهم", "…", "1º", "Nike™", "¿ñ´?"])
def test_what_carries_meaning_is_not_folded(text):
    assert fold(text) == text


def test_training_folds_too():
    resources = Resources(Gazetteer())
    (seen,) = Inputs.prepare([Sentence(["Peru\u0301", "\u200b", "ᴍᴀᴅʀɪᴅ"])], resources, "keep").sentences
    assert seen.tokens == ("Perú", "\u200b", "madrid")


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("hoy comí con Selena\nMiami is so hot right now", 2),
        ("ayer fuimos todos al concierto en el centro y al final vimos a Selena\r\nGomez con su hermana", 1),
        ("Hola Ana.\nLuis vino", 2),
        ("Ana\n\nLuis", 2),
        ("Madrid\nLima\nSan Juan", 3),
    ],
)
def test_a_line_break_ends_a_sentence_unless_the_text_was_wrapped(text, sentences):
    assert len(split_sentences(text, "tweet")) == sentences


@pytest.mark.parametrize(
    ("text", "found"),
    [
        *((text, ["Ana Ruiz"]) for text in ("-Ana Ruiz", "Luis/Ana Ruiz", "_Ana Ruiz_", "*Ana Ruiz*")),
        ("Lima &amp; Cusco", ["Lima", "Cusco"]),
        ("Lima-Cusco", ["Lima", "Cusco"]),
        ("Cusco® y Coca-Cola", ["Cusco", "Coca-Cola"]),
        ("Limas @lima lima@x.pe http://x.pe/lima", []),
        *((text, ["Lima"]) for text in ("来週Limaに行くよ", "ไปLimaกัน", "Lima에서", "a \u200eLima\u200e")),
        ("나는 LG전자 좋아", ["LG전자"]),
    ],
)
def test_listed_names_are_found_beside_punctuation_and_other_scripts(text, found):
    names = Gazetteer((name, "X") for name in ("Ana Ruiz", "Lima", "Cusco", "Coca-Cola", "Cola", "LG전자"))
    assert [
        entity.text.replace("\n", " ")
        for entity in csw_ner.load("lookup").with_gazetteer(names).tag([text])[0].entities
    ] == found
