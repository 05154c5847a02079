import json
import subprocess
import sys

import pytest
import typer

import csw_ner
from csw_ner.cli import app
from csw_ner.reports.mistakes import mistakes_page
from csw_ner.reports.tagged import TaggedRow, as_conll, as_html


@pytest.mark.end_to_end
def test_the_demo_trains_submits_and_scores_quietly(command, tmp_path):
    done = command("demo", "--out", tmp_path)
    scores = json.loads(command("score", tmp_path / "test.conll", tmp_path / "submission.conll", "--json").stdout)
    assert scores["f1"] > csw_ner.load("spanglish").evaluate(tmp_path / "test.conll").f1 + 0.05
    assert scores["types"]["TIME"]["f1"] > 0.3  # a type that spanglish lacks
    assert f"{100 * scores['f1']:.2f}" in done.stdout
    assert "[Madrid LOC]" in done.stdout
    assert (done.stderr, len(done.stdout.splitlines()) < 10) == ("", True)


def test_the_demo_keeps_a_users_files(command, file_of):
    mine = file_of("mine", "train.conll")
    assert "no demo wrote it" in command("demo", "--out", mine.parent, status=2).stderr
    assert mine.read_text() == "mine"


def test_submit_lines_up_with_the_test_file(command, gated, gated_path, sample, tmp_path, file_of):
    gold = csw_ner.read_corpus(sample / "test.conll")
    unlabelled = file_of("".join("\n".join(sentence.tokens) + "\n\n" for sentence in gold))
    command("submit", gated_path, unlabelled, "--out", tmp_path / "out", "--format", "lince")
    assert (tmp_path / "out").read_text() == "".join("\n".join(s.tags) + "\n\n" for s in gated.predict(gold))
    scores = json.loads(
        command("score", sample / "test.conll", tmp_path / "out", sample / "test.conll", "--json").stdout
    )
    assert scores["difference"] == pytest.approx(gated.evaluate(gold).f1 - 1)
    assert {"precision", "recall", "macro_f1", "surface_f1", "types", "p_value"} < set(scores)


@pytest.mark.end_to_end
def test_tag_answers_each_line_of_a_pipe_and_ends_quietly_when_the_reader_goes(moe, moe_path, file_of):
    arguments = [sys.executable, "-m", "csw_ner", "tag", moe_path, "--explain", "--gazetteer", file_of("zorvat\tLOC\n")]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(arguments, **pipes, encoding="utf-8") as process:

        def ask(text):
            print(text, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        assert ask("") == {"text": "", "entities": [], "words": []}
        answer = ask("😍 vamos a zorvat hoy")
        assert [(e["start"], e["end"], e["text"], e["label"]) for e in answer["entities"]] == [
            (10, 16, "zorvat", "LOC")
        ]
        assert answer["words"][3]["matches"] == ["B-LOC"]
        process.stdout.close()
        print("more", file=process.stdin, flush=True)
        assert process.stderr.read() == ""


def test_html_and_conll_keep_text_as_text():
    entity = csw_ner.Entity(0, 3, "<b>", '"><i>', 0.5)
    result = csw_ner.TaggedText("<b> &amp;", [entity], ("<b>", "&amp;"), ("B-X", "O"))
    page = "".join(as_html([TaggedRow("<i>", result, {"<i>": "<i>"})]))
    assert ">&lt;b&gt;</mark> &amp;amp;</p>" in page
    assert "<i>" not in page
    assert as_conll(result) == "<b>\tB-X\n&amp;\tO\n\n"


def test_check_counts_and_finds_slips(command, file_of):
    first, second = file_of("Ana\tB-PER\n\na\tO\nLima\tI-LOC\n\nAna\tB-PER\n", "a"), file_of("Ana\n", "b")
    found = json.loads(command("check", first, second, "--json").stdout.splitlines()[0])
    assert (found["sentences"], found["tokens"], found["entities"]) == (3, 4, {"LOC": 1, "PER": 2})
    assert (found["invalid_lines"], found["duplicates"], found["overlap"]) == ([4], 1, {str(second): 2})


def test_gazetteer_build_and_coverage(command, file_of, tmp_path):
    names = file_of("name\ttype\tlang\nLima\tPER\tes\nAna\tPER\tes\nQuito\tLOC\tnl\n")
    command("gazetteer", "build", names, "--languages", "es", "--out", tmp_path / "index")
    corpus = file_of("Lima\tB-LOC\nana\tB-PER\nQuito\tB-LOC\nx\tB-LOC\n", "corpus")
    found = json.loads(command("gazetteer", "coverage", tmp_path / "index", corpus, "--json").stdout)
    assert (found["coverage"], found["known_with_type"]) == (0.5, 1)


def test_vectors_are_trained_reduced_and_aligned(command, train_set, file_of, tmp_path):
    text = file_of("\n".join(" ".join(sentence.tokens) for sentence in train_set))
    command("vectors", "train", text, "--width", 16, "--buckets", 100, "--out", tmp_path / "wide")
    command("vectors", "reduce", tmp_path / "wide", "--width", 8, "--remove", 1, "--out", tmp_path / "narrow")
    done = command("vectors", "align", tmp_path / "narrow", tmp_path / "narrow", "--out", tmp_path / "both")
    assert "held out: 1.000" in done.stdout
    assert csw_ner.load_vectors(tmp_path / "both").width == 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train small --train missing.conll --out m", "Cannot read missing.conll"),
        ("train small --train {ragged} --out m", "line 2: expected 3 columns"),
        ("train small --train {empty} --out m", "is empty"),
        ("train small --train {good} --out m --set nonsense=1", "Unknown recipe key 'nonsense'"),
        ("score {good} {empty}", "only 0 of 1 sentences"),
        ("fetch ark-poss", "Did you mean 'ark-pos'"),
        ("tag {good} missing.txt", "no file missing.txt"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(command, file_of, arguments, message):
    files = {"ragged": file_of("a\tx\tO\nb\tO\n", "r"), "empty": file_of("", "e"), "good": file_of("a\tB-X\n", "g")}
    done = command(*(word.format(**files) for word in arguments.split()), status=2)
    assert done.stdout == ""
    assert message in done.stderr
    assert done.stderr.count("\n") == 1


def test_every_commands_help_has_an_example():
    def helps(command):
        yield command.help
        for inner in getattr(command, "commands", {}).values():
            yield from helps(inner)

    assert all("Example: " in text for text in helps(typer.main.get_command(app)))


def test_check_says_whether_a_submission_lines_up(command, file_of):
    test = file_of("a\nb\n\nc\n", "test")
    assert "lines up with" in command("check", file_of("O\nB-X\n\nO\n"), test).stdout
    assert "lines up with" in command("check", test, file_of("a\tO\nb\tO\n\nc\tO\n")).stdout
    assert "line 2: sentence 1 has 1 tokens" in command("check", file_of("O\n\nO\n"), test, status=2).stderr
    assert "found the token 'x'" in command("check", file_of("x\tO\n"), "--test", test, status=2).stderr


def test_check_reports_coverage(command, file_of):
    corpus, vectors = file_of("Ana\tB-PER\nve\tO\na\tO\nLima\tB-LOC\n", "corpus"), file_of("ve 1 0\n", "vectors")
    done = command("check", corpus, "--vectors", vectors, "--gazetteer", file_of("ana\tPER\n"), "--json")
    shares = {key: value for key, value in json.loads(done.stdout).items() if key.endswith("coverage")}
    assert shares == {"vector_coverage": 0.25, "entity_vector_coverage": 0, "gazetteer_coverage": 0.5}


def test_tag_keeps_a_rows_fields_and_writes_what_train_reads(command, gated, gated_path, file_of):
    table = file_of('id,tweet,entities\n7,"Hola,\nvamos a Madrid",mine\n', "tweets.csv")
    written = command("tag", gated_path, table, "--column", "tweet").stdout
    (expected,) = gated.tag(["Hola,\nvamos a Madrid"])
    assert json.loads(written) == {"id": "7", "tweet": expected.text, "input_entities": "mine", **expected.to_dict()}
    assert csw_ner.read_corpus(file_of(written)) == [csw_ner.Sentence(expected.tokens, expected.tags)]


def test_terminal_escapes_in_a_file_are_spelled_out(command, file_of):
    corpus = file_of("a\tB-X\x1b[2J\x9b\n")
    outputs = [
        command("check", corpus),
        command("check", corpus, "--json"),
        command("score", corpus, file_of("O", "p")),
    ]
    outputs.append(command("check", file_of("a\tB-\x1bx\nb\tB-\x1bX\n", "other"), status=2))
    assert all("1b" in done.stdout + done.stderr for done in outputs)
    assert not any(mark in done.stdout + done.stderr for done in outputs for mark in "\x1b\x9b")


def test_half_an_emoji_is_tagged_and_comes_back_as_it_was(command, gated, gated_path, moe, file_of):
    row = {"text": "en Madrid \ud83d", "bio": "\ude00"}
    answer = json.loads(command("tag", gated_path, file_of(json.dumps(row), "a.jsonl")).stdout)
    assert {key: answer[key] for key in row} == row
    assert moe.tag([row["text"]])[0].tokens[-1] == "\ud83d"


def test_every_command_takes_threads():
    def commands(group):
        for command in group.commands.values():
            yield from commands(command) if hasattr(command, "commands") else [command]

    lacking = [c.name for c in commands(typer.main.get_command(app)) if "threads" not in [p.name for p in c.params]]
    assert lacking == []


def test_the_report_does_not_grow_with_the_square_of_the_types():
    gold, predicted = ([csw_ner.Sentence(["a"], [f"B-T{n + shift}"]) for n in range(2000)] for shift in (0, 1))
    page = mistakes_page(gold, predicted, title="many")
    assert page.count("<td") < 30 * 2000
    assert "the 30 types with the most mistakes" in page
