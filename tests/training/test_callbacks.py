import keras
import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.util.tensor_util import make_ndarray

import csw_ner
from csw_ner.networks.fitting import _is_out_of_patience
from csw_ner.networks.gated.config import GatedConfig

QUICK = {"members.epochs": 4, "members.learning_rate": 0.03}


def scalars(folder, run, name):
    reader = EventMultiplexer().AddRunsFromDirectory(str(folder)).Reload()
    return {event.step: make_ndarray(event.tensor_proto).item() for event in reader.Tensors(run, name)}


def test_our_log_and_the_usual_callbacks_agree_with_the_record(train_set, dev_set, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    import mlflow
    from mlflow.keras.callback import MlflowCallback

    mlflow.set_tracking_uri((tmp_path / "mlruns").as_uri())
    with mlflow.start_run() as run:
        callbacks = [
            MlflowCallback(),
            keras.callbacks.TensorBoard(tmp_path / "keras"),
            keras.callbacks.ModelCheckpoint(str(tmp_path / "last.weights.h5"), save_weights_only=True),
        ]
        last = {**QUICK, "members.keep": "last"}
        tagger = csw_ner.train("small", train_set, dev_set, overrides=last, callbacks=callbacks, log=tmp_path / "ours")
    mlflow.flush_async_logging()
    (history,) = tagger.record["history"]
    losses, scores = ([epoch[name] for epoch in history] for name in ("loss", "dev_f1"))
    assert max(scores) > 0
    assert scalars(tmp_path / "ours", "member-0", "loss") == pytest.approx(dict(enumerate(losses, 1)))
    assert scalars(tmp_path / "ours", "member-0", "dev_f1") == pytest.approx(dict(enumerate(scores, 1)))
    assert scalars(tmp_path / "keras", "validation", "epoch_f1") == pytest.approx(dict(enumerate(scores)))
    logged = mlflow.MlflowClient().get_metric_history(run.info.run_id, "val_f1")
    assert {metric.step: metric.value for metric in logged} == pytest.approx(dict(enumerate(scores)))
    model = tagger.keras_model()
    trained = model.get_weights()
    model.set_weights([0 * weight for weight in trained])
    model.load_weights(tmp_path / "last.weights.h5")
    assert all(map(np.array_equal, model.get_weights(), trained))


def test_a_callback_sets_the_rate_and_one_that_stops_leaves_a_saved_model(train_set, tmp_path):
    weights = []

    class Watch(keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs):
            weights.append(self.model.get_weights()[0])

    no_rate_after_the_first = keras.callbacks.LearningRateScheduler(lambda epoch, rate: 0.0 if epoch else rate)
    stop = keras.callbacks.EarlyStopping("loss", min_delta=9, patience=2)
    callbacks = [no_rate_after_the_first, Watch(), stop]
    csw_ner.train("small", train_set, callbacks=callbacks, out=tmp_path / "model")
    assert len(csw_ner.load(tmp_path / "model").record["history"][0]) == len(weights) == 3
    assert np.array_equal(weights[0], weights[2])


@pytest.mark.parametrize(
    ("scores", "warm_up", "stops"),
    [
        ([0.1, 0.3, 0.2], 0, False),
        ([0.1, 0.3, 0.2, 0.3], 0, True),
        ([0, 0, 0, 0], 0, False),
        ([0.9, 0.1, 0.2], 1, False),
    ],
)
def test_patience_counts_the_epochs_since_the_best(scores, warm_up, stops):
    assert _is_out_of_patience(GatedConfig(patience=2), [{"dev_f1": f1} for f1 in scores], warm_up) == stops


def test_patience_stops_training_and_keeps_the_best_epoch(train_set, dev_set):
    keys = {**QUICK, "members.epochs": 60, "members.patience": 2, "members.keep": "average"}
    tagger = csw_ner.train("small", train_set, dev_set, overrides=keys)
    scores = [epoch["dev_f1"] for epoch in tagger.record["history"][0]]
    assert len(scores) < 60
    assert scores[-3] == max(scores) == pytest.approx(tagger.evaluate(dev_set).f1)
    with pytest.raises(csw_ner.InputError, match="needs dev data"):
        csw_ner.train("small", train_set, overrides=keys)


@pytest.mark.parametrize("name", ["gated", "moe"])
def test_a_member_is_a_keras_model_that_tags_alike(name, request, train_set, command):
    tagger, lines = request.getfixturevalue(name), []
    model = tagger.keras_model()
    model.summary(print_fn=lines.append)
    assert isinstance(model, keras.Model)
    assert "gate" in "".join(lines)
    assert sum(layer.count_params() for layer in model.layers) == model.count_params()
    tokens = [sentence.tokens for sentence in train_set[:5]]
    gates = np.asarray(model(model.featurize(tokens))["gate"])[:, 0]
    explained = [word.gate for result in tagger.member(0).tag(tokens, explain=True) for word in result.words]
    assert gates == pytest.approx(explained, abs=1e-3)
    described = command("describe", request.getfixturevalue(f"{name}_path")).stdout
    assert f"{model.count_params():,}" in described
    assert f'network = "{name}"' in described
