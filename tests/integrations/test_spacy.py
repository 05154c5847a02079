import shutil
import subprocess
import sys

import pytest
import spacy

import csw_ner

TEXT = "Vamos a Madrid con Selena Gomez y aspirina"


def entities(doc):
    return [(span.text, span.label_, span.kb_id_, round(span._.csw_ner_score or 0, 4)) for span in doc.ents]


def test_it_sets_the_taggers_entities_in_batches(monkeypatch):
    nlp, texts = spacy.blank("es"), [TEXT, "", "hola"] * 4
    nlp.add_pipe("csw_ner")
    results = csw_ner.load("spanglish").tag(texts)
    expected = [[(e.text, e.label, "", pytest.approx(e.score, abs=1e-3)) for e in r.entities] for r in results]
    sizes, tag = [], csw_ner.Tagger.tag
    monkeypatch.setattr(csw_ner.Tagger, "tag", lambda self, some, **more: sizes.append(len(some)) or tag(self, some))
    docs = list(nlp.pipe(texts, batch_size=5))
    assert list(map(entities, docs)) == expected
    assert sizes == [5, 5, 2]
    assert docs[2][0].ent_iob_ == "O"


def test_an_earlier_components_entities_stay():
    nlp = spacy.blank("es")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "MINE", "pattern": "Gomez"}])
    nlp.add_pipe("csw_ner")
    assert [(span.text, span.label_) for span in nlp(TEXT).ents] == [("Madrid", "LOC"), ("Gomez", "MINE")]


@pytest.mark.parametrize("is_lookup", [False, True])
def test_a_saved_pipeline_needs_neither_the_models_folder_nor_the_list(tmp_path, file_of, is_lookup):
    csw_ner.load("spanglish").save(tmp_path / "model")
    names = file_of("name,type,id\naspirina,DRUG,D1\n", "names.csv")
    nlp = spacy.blank("es")
    nlp.add_pipe(
        "csw_ner", config={"model": "lookup" if is_lookup else str(tmp_path / "model"), "overlay": [str(names)]}
    )
    before = entities(nlp(TEXT))
    nlp.to_disk(tmp_path / "pipeline")
    shutil.rmtree(tmp_path / "model")
    names.unlink()
    assert entities(spacy.load(tmp_path / "pipeline")(TEXT)) == before
    assert (len(before), before[-1]) == (1 if is_lookup else 3, ("aspirina", "DRUG", "D1", 1))


def test_it_has_labels_bytes_a_scorer_and_an_error_handler():
    nlp, copy = spacy.blank("es"), spacy.blank("es")
    assert "LOC" in nlp.add_pipe("csw_ner").labels
    copy.add_pipe("csw_ner", config={"model": "gone"})
    assert entities(copy.from_bytes(nlp.to_bytes())(TEXT)) == entities(nlp(TEXT))
    gold = spacy.training.Example.from_dict(nlp.make_doc(TEXT), {"entities": [(8, 14, "LOC")]})
    assert nlp.evaluate([gold])["ents_p"] == 0.5
    nlp.set_error_handler(lambda *_arguments: None)
    assert [doc.text for doc in nlp.pipe(["a", "http://" + "x" * 6000, "b"])] == ["a", "b"]


@pytest.mark.end_to_end
def test_another_pipeline_pays_for_none_of_our_libraries():
    script = "import spacy, sys; spacy.blank('es'); print('onnxruntime' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"False"
