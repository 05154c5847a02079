import pickle
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csw_ner import Gazetteer, InputError, load_gazetteer
from csw_ner.corpus.labels import Labels
from csw_ner.resources.catalogue import catalogue
from csw_ner.resources.gazetteer.index import Match, match_bits
from csw_ner.resources.gazetteer.lexicons import CALENDAR_WORDS, TWITTER_LEXICONS, celebrity_handles, load_lexicons
from csw_ner.resources.gazetteer.lists import read_names


@pytest.mark.parametrize(
    ("name", "tokens", "is_known"),
    [
        ("GARCIA", ["García"], True),
        ("García", ["Garci\u0301a"], True),
        ("Peña", ["pena"], False),
        ("Pen\u0303a", ["PEÑA"], True),
        ("İstanbul", ["istanbul"], True),
        ("北京大学", ["北", "京", "大", "学"], True),
        ("McDonald's", ["McDonald", "’s"], True),
        ("Don't Stop", ["do", "n't", "stop"], True),
        ("New York", ["New York"], True),
        ("New York", ["New", "Yorker"], False),
        ("New", ["New York"], False),
        ("Ana", ["\u200b", "Ana"], False),
        ("किला", ["कल"], False),
    ],
)
def test_what_counts_as_the_same_name(name, tokens, is_known):
    gazetteer = Gazetteer([(name, "X")])
    assert (Match(0, len(tokens), ("X",)) in gazetteer.matches(tokens)) == is_known
    assert gazetteer.types_of(tokens) == ("X",) * is_known


WORDS = st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=6).map(tuple)


@given(st.lists(st.tuples(WORDS, st.sampled_from("XY"))), WORDS)
def test_matching_equals_trying_every_span(entries, tokens):
    parts = [Gazetteer((" ".join(words), kind) for words, kind in entries[side::2]) for side in (0, 1)]
    spans = [(start, end) for end in range(len(tokens) + 1) for start in range(end)]
    wanted = [(a, b, tuple(sorted({kind for words, kind in entries if words == tokens[a:b]}))) for a, b in spans]
    assert sorted((parts[0] + parts[1]).matches(tokens)) == sorted(match for match in wanted if match[2])


def test_the_longest_match_wins_and_sets_a_bit_for_each_type():
    gazetteer = Gazetteer([("in new", "A"), ("new york times", "A"), ("new york times", "B"), ("in", "O")])
    tokens = ["in", "New", "York", "Times"]
    assert gazetteer.longest_matches(tokens) == [Match(1, 4, ("A", "B"))]
    bits = match_bits([[], gazetteer.matches(tokens)], [1, 4], gazetteer.types)
    named = [{label for label, bit in zip(Labels("AB").names, row) if bit} for row in bits]
    assert named == [set(), {"O", "B-A"}, {"I-A", "B-A", "B-B"}, {"I-A", "I-B"}, {"I-A", "I-B"}]


def test_an_index_can_be_replaced_while_open_and_damage_is_noticed(tmp_path):
    Gazetteer([("Lima", "LOC")]).save(tmp_path / "index")
    opened = load_gazetteer(tmp_path / "index")
    Gazetteer([("Ana", "PER")]).save(tmp_path / "index", force=True)
    assert opened.types_of(["lima"]) == ("LOC",)
    (tmp_path / "index/names-0.marisa").write_bytes(b"We love Marisa.")
    with pytest.raises(InputError, match=r"names-0\.marisa differs"):
        load_gazetteer(tmp_path / "index")


@pytest.mark.parametrize(
    "content",
    [
        "Lima, Perú\tLOC\nAna\tPER\n",
        "\ufeffname\ttype\tlang\tqid\r\nLima, Perú\tLOC\tes\tQ1\r\n\r\nAna \t PER\tes\tQ2",
        'Type,Name\nLOC,"Lima, Perú"\n,\nPER,Ana\n',
        "# my names\nLima, Perú;LOC\nAna;PER\n",
    ],
)
def test_tables_as_people_save_them(file_of, content):
    gazetteer = load_gazetteer(file_of(content))
    assert (len(gazetteer), gazetteer.types, gazetteer.types_of(["lima", ",", "peru"])) == (2, ["LOC", "PER"], ("LOC",))


def test_a_plain_list_needs_its_type(file_of):
    path = file_of("Ana\nJosé Luis\n")
    assert load_gazetteer(f"PER={path}").types_of(["jose", "luis"]) == ("PER",)
    with pytest.raises(InputError, match=r"line 1.*PER="):
        load_gazetteer(path)


def test_a_type_may_be_in_any_script(file_of):
    assert load_gazetteer(file_of("Ana\tव्यक्ति\n")).types == ["व्यक्ति"]
    assert load_gazetteer(f"व्यक्ति={file_of('Ana')}").types == ["व्यक्ति"]


def test_the_papers_lists_give_nineteen_bits(tmp_path, file_of):
    files = " ".join(TWITTER_LEXICONS.values()).split()
    assert sorted(files) == sorted(catalogue()["twitter-lexicons"]["files"])
    (tmp_path / "lexicons").mkdir()
    for name in [*files, "hombres.csv", "mujeres.csv", "apellidos.csv"]:
        (tmp_path / "lexicons" / name).write_text(
            "nombre,frec\r\nGARCIA,5\r\n" if name.endswith("csv") else f"{name}\n"
        )
    paths = dict.fromkeys(["twitter_lexicons", "spanish_names"], tmp_path / "lexicons")
    gazetteer = load_lexicons({**paths, "celebrity_handles": file_of("@ana\n"), "calendar_words": CALENDAR_WORDS})
    assert len(Labels(gazetteer.types)) == 19
    found = [gazetteer.types_of([word]) for word in ("García", "@Ana", "miercoles", "venues", "nombre")]
    assert found == [("PER",), ("PER",), ("TIME",), ("LOC",), ()]


def test_a_spreadsheets_quotes_and_a_heading_in_another_language_are_no_part_of_a_list(file_of, caplog):
    cases = Path(__file__).parents[2] / "fixtures/cases"
    quoted = [name.text for name in read_names(cases / "names-quoted.txt")]
    assert quoted == ["Washington, D.C.", 'Dwayne "The Rock" Johnson', "Madrid"]
    assert [name[:2] for name in read_names(cases / "names-heading.csv")] == [("Madrid", "LOC")]
    assert not caplog.text
    assert [name[:2] for name in read_names(file_of("isim;tür\nMadrid;LOC\n"))] == [("Madrid", "LOC")]
    assert "1 row was set aside as a heading" in caplog.text


def test_the_handles_are_found_under_the_gists_heading(file_of):
    names = celebrity_handles(file_of('name,twitter\n"Ana, A.",ana\n'))
    assert [name.text for name in names] == ["@ana"]


def test_an_index_opens_at_a_path_with_an_accent_and_outlives_its_folder_when_pickled(tmp_path):
    Gazetteer([("Lima", "LOC")]).save(tmp_path / "índice")
    packed = pickle.dumps(Gazetteer.open(tmp_path / "índice"))
    shutil.rmtree(tmp_path / "índice")
    assert pickle.loads(packed).types_of(["lima"]) == ("LOC",)
