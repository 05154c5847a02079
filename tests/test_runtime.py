import pytest

from csw_ner import runtime


@pytest.mark.parametrize(
    ("vendor", "flags", "is_faster"),
    [
        ("AuthenticAMD", "avx2", False),
        ("AuthenticAMD", "avx2 avx512f avx512_bf16", True),
        ("GenuineIntel", "avx2 avx512f", False),
        ("GenuineIntel", "avx2 avx512f avx512_bf16", False),
        ("GenuineIntel", "avx2 avx512f avx512_bf16 amx_bf16", True),
    ],
)
def test_auto_precision_takes_bfloat16_only_where_it_is_faster(tmp_path, monkeypatch, vendor, flags, is_faster):
    processor = tmp_path / "cpuinfo"
    processor.write_text(f"vendor_id\t: {vendor}\nflags\t\t: {flags}\n")
    monkeypatch.setattr(runtime, "_PROCESSOR", processor)
    assert runtime.wants_bfloat16("auto") == is_faster
    assert runtime.wants_bfloat16("bfloat16")
    assert not runtime.wants_bfloat16("float32")


def test_auto_precision_is_float32_on_an_unknown_processor(tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "_PROCESSOR", tmp_path / "absent")
    assert not runtime.wants_bfloat16("auto")


@pytest.mark.parametrize(("capability", "is_faster"), [((7, 5), False), ((9, 0), True)])
def test_on_a_gpu_auto_precision_asks_the_gpu_and_not_the_processor(monkeypatch, capability, is_faster):
    config = runtime.start_tensorflow().config
    monkeypatch.setattr(runtime, "_processor_has", lambda _feature: not is_faster)
    monkeypatch.setattr(config, "get_visible_devices", lambda _kind: ["a GPU"])
    monkeypatch.setattr(config.experimental, "get_device_details", lambda _gpu: {"compute_capability": capability})
    assert runtime.wants_bfloat16("auto") == is_faster
