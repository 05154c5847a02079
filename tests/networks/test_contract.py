"""What every kind of network promises."""

from dataclasses import replace

import numpy as np
import pytest

import csw_ner
from csw_ner import InputError
from csw_ner.networks.gated.graph import gated_stages
from csw_ner.networks.kinds import NETWORKS
from csw_ner.ports import compare_ports
from csw_ner.tagging.tagger import model_of


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_kind_learns_is_saved_and_agrees_with_its_graph_and_its_twin(request, kind, train_set, tmp_path):
    """A new kind needs a fixture of its name: a tiny model, trained on the sample."""
    tagger, few = request.getfixturevalue(kind).member(0), train_set[:12]
    tagger.save(tmp_path / "model")
    assert csw_ner.load(tmp_path / "model").predict(few) == tagger.predict(few)
    assert tagger.evaluate(train_set).f1 > 0.4

    model = model_of(tagger)
    together, alone = (
        model.members[0].word_stages(model.prepare(s), ["activations", "emissions"]) for s in (few, few[:1])
    )
    assert together["emissions"].shape == (sum(map(len, few)), len(tagger.labels))
    for name, rows in alone.items():
        np.testing.assert_allclose(together[name][: len(rows)], rows, atol=1e-4, err_msg="depends on its batch")
    for port in ("onnx", "torch"):
        if NETWORKS[kind].network is None:
            with pytest.raises(InputError, match=f"'{kind}' has no"):
                compare_ports(tmp_path / "model", few, against=port)
        else:
            assert compare_ports(tmp_path / "model", few, against=port).first_departure is None


def test_a_graph_that_departs_from_keras_is_not_saved(train_set, tmp_path, monkeypatch):
    def wrong(*arguments):
        stages = gated_stages(*arguments)
        return {**stages, "emissions": stages["emissions"] * 1.1}

    monkeypatch.setitem(NETWORKS, "gated", replace(NETWORKS["gated"], graph=wrong))
    with pytest.raises(InputError, match="ONNX graph disagree"):
        csw_ner.train("small", train_set[:9], overrides={"members.epochs": 1}, out=tmp_path / "model")
    assert not (tmp_path / "model").exists()
