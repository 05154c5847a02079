import archspec.cpu
import pytest

from csw_ner import runtime


@pytest.mark.parametrize(
    ("processor", "is_faster"),
    [("zen3", False), ("zen4", True), ("icelake", False), ("sapphirerapids", True), ("aarch64", False)],
)
def test_auto_precision_takes_bfloat16_only_where_it_is_faster(monkeypatch, processor, is_faster):
    monkeypatch.setattr(runtime, "detected_info", lambda: archspec.cpu.TARGETS[processor])
    # What a virtual machine that hides one of the processor's flags is taken for.
    monkeypatch.setattr(archspec.cpu, "host", lambda: archspec.cpu.TARGETS["x86_64_v4"])
    assert runtime.wants_bfloat16("auto") == is_faster
    assert runtime.wants_bfloat16("bfloat16")
    assert not runtime.wants_bfloat16("float32")


@pytest.mark.parametrize(("capability", "is_faster"), [((7, 5), False), ((9, 0), True)])
def test_on_a_gpu_auto_precision_asks_the_gpu_and_not_the_processor(monkeypatch, capability, is_faster):
    config = runtime.start_tensorflow().config
    monkeypatch.setattr(runtime, "_processor_has", lambda _feature: not is_faster)
    monkeypatch.setattr(config, "get_visible_devices", lambda _kind: ["a GPU"])
    monkeypatch.setattr(config.experimental, "get_device_details", lambda _gpu: {"compute_capability": capability})
    assert runtime.wants_bfloat16("auto") == is_faster
