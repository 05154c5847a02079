"""Starting TensorFlow, and choosing where networks run."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from csw_ner.errors import InputError

Device = Literal["auto", "cpu", "gpu"]

_PROCESSOR = Path("/proc/cpuinfo")


def start_tensorflow() -> Any:
    """Import TensorFlow, set up for this processor. One that the user has already imported is left as it is."""
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    if "tensorflow" in sys.modules:
        return import_module("tensorflow")
    # With AVX2 alone, TensorFlow leaves oneDNN off. Its plain matrix product is the fastest there, and its fused
    # product and bias the slowest.
    is_narrow = _processor_has("avx2") and not _processor_has("avx512f")
    if is_narrow:
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    tf = _import_quietly()
    if is_narrow:
        tf.config.optimizer.set_experimental_options({"remapping": False})
    return tf


def _import_quietly() -> Any:
    """Without the start-up notices, unless the user set TF_CPP_MIN_LOG_LEVEL to see them.

    Some are written from C++ before any log level applies, so only redirecting the descriptor hides them.
    """
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "3":
        return import_module("tensorflow")
    stderr = os.dup(2)
    try:
        with tempfile.TemporaryFile() as notices:
            os.dup2(notices.fileno(), 2)
            tf = import_module("tensorflow")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    # Each member compiles its own graph, which TensorFlow mistakes for needless retracing.
    tf.get_logger().addFilter(lambda record: "tf.function retracing" not in record.getMessage())
    return tf


def configure(*, device: Device = "auto", threads: int | None = None, small_networks: bool = False) -> None:
    """Choose the device and the number of CPU threads. Call it before the first model is trained or loaded.

    With `small_networks`, threads run whole operations side by side and never share one. That trains gated networks
    faster, and makes their result independent of the thread count, but it slows any transformer in this process.
    """
    if device == "auto" and threads is None and not small_networks:
        return
    from threadpoolctl import threadpool_limits

    tf = start_tensorflow()
    if device == "gpu" and not tf.config.list_physical_devices("GPU"):
        raise InputError("--device gpu: TensorFlow finds no GPU. It may need: pip install 'tensorflow[and-cuda]'")
    try:
        if device == "cpu":
            tf.config.set_visible_devices([], "GPU")
        if small_networks or threads is not None:
            tf.config.threading.set_intra_op_parallelism_threads(1 if small_networks else threads)
        if threads is not None:
            tf.config.threading.set_inter_op_parallelism_threads(threads)
            threadpool_limits(threads)
    except RuntimeError as error:
        raise InputError("TensorFlow has already started: choose the device and threads before that.") from error


def thread_count() -> int:
    """The threads that `configure` allowed, or else the cores."""
    return int(start_tensorflow().config.threading.get_inter_op_parallelism_threads()) or os.cpu_count() or 1


def wants_bfloat16(precision: str) -> bool:
    """`auto` takes it where it is faster than float32. Intel's AVX-512 instructions for it are slower, unlike AMD's."""
    if precision != "auto":
        return precision == "bfloat16"
    return _processor_has("amx_bf16") or (_processor_has("avx512_bf16") and _processor_has("AuthenticAMD"))


def _processor_has(feature: str) -> bool:
    """Known only on Linux."""
    return _PROCESSOR.exists() and feature in _PROCESSOR.read_text().split()


def use_exact_arithmetic() -> None:
    """Make float32 mean float32 on a GPU too, and make a seed fix the result."""
    tf = start_tensorflow()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    tf.config.experimental.enable_op_determinism()
