import itertools
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import csw_ner
from csw_ner import InputError, Sentence, TaggedText
from csw_ner.queries import NamePool, Template, generate_queries, mine_templates, read_templates, write_templates

TYPES = ("PER", "LOC", "GRP", "CORP", "PROD", "CW")
LANGUAGES = ("en", "es", "nl", "ru", "tr", "ko", "fa")
# A name spells out its own language and type, so a query can be checked against its tags.
ROWS = [(f"Name{n} {code} {kind}", kind, code) for code in LANGUAGES for kind in TYPES for n in range(3)]
NAMES = NamePool(ROWS)


def generate(scenario, language="en", names=NAMES, **options):
    return list(generate_queries(scenario, names, language=language, **{"count": 200, **options}))


def name_languages(query):
    assert all(query.mention(span)[2] == span.label.lower() for span in query.spans())
    return [query.mention(span)[1] for span in query.spans()]


def test_the_bundled_templates_cover_every_type_and_language():
    templates = read_templates()
    assert len(set(templates)) == len(templates) >= 150
    for code in LANGUAGES:
        own = [template for template in templates if template.language == code]
        assert {kind for template in own for slot in template.slots for kind in slot} == set(TYPES)
        assert any(len(template.slots) == 2 for template in own)
        assert generate("noisycomix", "en" if code != "en" else "es", entity_languages=[code], noise_words=3, count=1)


@pytest.mark.parametrize(
    ("scenario", "others", "expected"),
    [("mono", [], {("en",)}), ("comix", ["ru", "ko"], {("ru",), ("ko",)}), ("mulcomix", ["ru"], {("en", "ru")})],
)
def test_each_scenario_takes_names_from_its_languages(scenario, others, expected):
    queries = generate(scenario, entity_languages=others)
    assert {tuple(sorted(set(name_languages(query)))) for query in queries} == expected
    assert queries == generate(scenario, entity_languages=others) != generate(scenario, entity_languages=others, seed=1)


def test_queries_stream_and_keep_case_on_request():
    options = {"language": "zh", "count": 10**12, "templates": [Template("去 <LOC>")], "keep_case": True}
    endless = generate_queries("mono", NamePool([("New 北京", "LOC", "")]), **options)
    assert next(endless) == Sentence(["去", "New", "北", "京"], ["O", "B-LOC", "I-LOC", "I-LOC"])


def test_noise_stands_on_either_side_and_never_makes_a_known_name():
    names = NamePool([("ana", "PER", "es"), ("lima", "LOC", "ru"), ("ana maria", "CW", "es")])
    options = {"entity_languages": ["es"], "templates": [Template("see <PER>")], "names": names}
    queries = generate("noisycomix", noise={"es": ["voy a Lima", "maria canta !"]}, **options)
    assert {" ".join(query.tokens) for query in queries} == {"see voy a ana", "see ana voy a", "see maria canta ana"}
    assert {query.mention(span) for query in queries for span in query.spans()} == {("ana",)}
    with pytest.raises(InputError, match="runs of 3 words in the language 'es'"):
        generate("noisycomix", noise={"es": ["voy a Lima"]}, noise_words=3, **options)


def test_excluded_names_are_never_drawn_whatever_their_spelling():
    names = NamePool([("José", "PER", "es"), ("Ana", "PER", "es")], exclude=[Sentence(["JOSE"], ["B-LOC"])])
    assert {query.tokens for query in generate("mono", "es", names, templates=[Template("<PER>")])} == {("ana",)}


@pytest.mark.parametrize(
    ("scenario", "options", "message"),
    [
        ("comix", {"entity_languages": ["hi"]}, "type PER in the language 'hi'"),
        ("comix", {"entity_languages": ["en"]}, "other than the query's"),
        ("mono", {"entity_languages": ["ru"]}, "use comix"),
        ("mono", {"language": "hi"}, "No template is in the language 'hi'"),
        ("mulcomix", {"entity_languages": ["ru"], "templates": [Template("<PER>")]}, "two slots"),
        ("comics", {}, "Did you mean 'comix'"),
    ],
)
def test_a_mistake_is_named_before_the_first_query(scenario, options, message):
    with pytest.raises(InputError, match=message):
        generate_queries(scenario, NAMES, **{"language": "en", "count": 1, **options})


def test_equal_templates_merge_and_are_counted():
    class Oracle:
        def tag(self, texts, tokenizer):
            tags = {"westworld": "B-CW", "dark": "B-CW", "the": "B-CORP", "bbc": "I-CORP"}
            return [TaggedText(t, [], tuple(t.split()), tuple(tags.get(w, "O") for w in t.split())) for t in texts]

    log = ["dark <b>", "what is the bbc", "What is westworld", "what is dark", "what is love", ""]
    assert mine_templates(Oracle(), log, language="en") == [
        Template("what is <CW|CORP>", "en", 3),
        Template(r"<CW> \<b\>", "en", 1),
    ]


@given(st.lists(st.text('a<>\\|#",;é', min_size=1, max_size=4), max_size=4))
def test_any_words_survive_a_file_of_templates(tmp_path_factory, words):
    path, template = tmp_path_factory.getbasetemp() / "templates", Template.of([*words, ("CW", "PER")], count=2)
    write_templates(path, [template])
    assert read_templates(path) == [template]
    assert template.parts == [*words, ("CW", "PER")]


@pytest.mark.parametrize(
    "content",
    [
        "who is <PER>\ten\n<LOC>, near me\ten\n",
        "\ufeffLang;Template\r\nEN;who is <PER> \r\n;\r\nen;<LOC>, near me",
        'template,language\nwho is <PER>,en\n"<LOC>, near me",en\n',
    ],
)
def test_templates_as_people_save_them(file_of, content):
    assert read_templates(file_of(content)) == [Template("who is <PER>", "en"), Template("<LOC>, near me", "en")]


def test_a_plain_list_of_templates_may_hold_commas(file_of):
    assert read_templates(file_of("<LOC>, spain\nwho is <PER>\n")) == [
        Template("<LOC>, spain"),
        Template("who is <PER>"),
    ]


@pytest.mark.parametrize("line", ["who is <PER", "who is <>", "who is he", "<PER>\ten\tmany"])
def test_a_faulty_template_is_named_by_line(file_of, line):
    with pytest.raises(InputError, match="line 2"):
        read_templates(file_of(f"<LOC>\ten\n{line}\n"))


def test_the_command_writes_conll_and_reports_the_overlap(command, file_of, tmp_path):
    names, train = file_of("Ana\tPER\tes\nEva\tPER\tes\n", "names"), file_of("ana\tB-PER\n", "train")
    start = ["queries", "generate", "CoMix", "--names", names, "--templates", file_of("who is <PER>"), "--count", 100]
    start += ["--language", "en", "--entity-language", "es", "--out", tmp_path / "out"]
    reported = command(*start, "--train", train).stdout
    drawn = Counter(itertools.chain(*(query.tokens for query in csw_ner.read_corpus(tmp_path / "out"))))
    assert f"Overlap: {drawn['ana']}.00%" in reported
    assert 30 < drawn["ana"] == 100 - drawn["eva"] < 70
    assert "Overlap: 0.00%" in command(*start, "--exclude", train).stdout
