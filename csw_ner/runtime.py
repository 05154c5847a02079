"""Choosing where networks run, and starting TensorFlow only when one needs it."""

import ctypes
import gc
import logging
import os
import platform
import shutil
import sys
import tempfile
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import distributions
from importlib.util import find_spec
from typing import Any, Literal

import archspec.cpu
from archspec.cpu.detect import detected_info

import csw_ner
from csw_ner.errors import InputError

logger = logging.getLogger(__name__)

Device = Literal["auto", "cpu", "gpu"]

_LIBRARIES = ("tensorflow", "keras", "onnxruntime", "python-crfsuite", "numpy", "scipy", "tokenizers", "marisa-trie")

_FIRST_GPUS_WITH_BFLOAT16 = (8, 0)

_GPU_ADVICE = {
    "linux": "It may need: pip install 'tensorflow[and-cuda]', in an environment that has no CUDA build of torch.",
    "win32": "On Windows, it can use one only inside WSL2.",
    "darwin": "It has no GPU support of its own on macOS, so leave --device out.",
}


@dataclass
class _Choices:
    """What `configure` was given, and which process TensorFlow runs in."""

    device: Device = "auto"
    threads: int | None = None
    small_networks: bool = False
    await_tensorflow: bool = False
    tensorflow_process: int | None = None


_choices = _Choices()


def configure(*, device: Device | None = None, threads: int | None = None, small_networks: bool | None = None) -> None:
    """Choose where networks run. Call it before the first model is trained or loaded. What is not given stays.

    Args:
        device: Where networks run. `auto`, as at first, takes a GPU if there is one. ONNX graphs always use the CPU.
        threads: How many CPU threads to use. By default, one for each core.
        small_networks: Let TensorFlow's threads run whole operations side by side, and never share one. That trains
            gated networks faster, and makes their result independent of the thread count, but it slows a transformer.

    Example:
        csw_ner.configure(device="cpu", threads=2)
    """
    chosen = device or _choices.device, _choices.small_networks if small_networks is None else small_networks
    if threads is None and chosen == (_choices.device, _choices.small_networks):
        return
    _choices.device, _choices.small_networks = chosen
    _choices.threads = threads or _choices.threads
    _choices.await_tensorflow = device != "gpu" and "tensorflow" not in sys.modules
    if not _choices.await_tensorflow:
        _apply_choices(start_tensorflow())
    if threads is not None:
        from threadpoolctl import threadpool_limits

        import_module("numpy")  # only the libraries that are loaded can be limited
        threadpool_limits(threads)
        os.environ.setdefault("RAYON_NUM_THREADS", str(threads))  # which `tokenizers` obeys


def thread_count() -> int:
    """Return the threads that `configure` allowed, or else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _choices.threads or cores or 1


def chosen_device() -> Device:
    return _choices.device


def may_use_gpu(device: Device | None = None) -> bool:
    """Whether networks may run on a GPU. It goes by NVIDIA's driver, since asking TensorFlow would take seconds."""
    device = device or _choices.device
    return device == "gpu" or (device == "auto" and shutil.which("nvidia-smi") is not None)


def chosen_threads() -> int | None:
    return _choices.threads


def threads_for_each(threads: int | None, jobs: int, spark: str | None = None) -> int | None:
    """Return the threads for each job. Unless the user chose, each of several local jobs has its share of the cores."""
    return max(1, thread_count() // jobs) if threads is None and jobs > 1 and spark is None else threads


def describe_setup() -> dict[str, Any]:
    """Describe all outside a run's inputs that can change its numbers."""
    versions = {name: next((found.version for found in distributions(name=name)), None) for name in _LIBRARIES}
    return {
        "versions": {"csw_ner": csw_ner.__version__, "python": platform.python_version(), **versions},
        "processor": f"{archspec.cpu.brand_string() or detected_info().vendor} ({archspec.cpu.host().name})",
        "device": _choices.device,
        "threads": thread_count(),
        "small_networks": _choices.small_networks,
    }


def start_tensorflow() -> Any:
    """Import TensorFlow, set up for this processor. One that the user has already imported keeps its set-up."""
    if "keras" in sys.modules and (backend := sys.modules["keras"].backend.backend()) != "tensorflow":
        raise InputError(f"Keras is already running on {backend}. Set KERAS_BACKEND=tensorflow before importing it.")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # Otherwise the first process takes a GPU's whole memory, and a search's second job finds none.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    tf = import_module("tensorflow") if "tensorflow" in sys.modules else _import_tensorflow()
    if _choices.await_tensorflow:
        _choices.await_tensorflow = False
        try:
            _apply_choices(tf)
        except InputError as error:
            logger.warning("%s", error)
    return tf


def claim_tensorflow() -> None:
    """Call before TensorFlow runs anything. Its threads do not survive a fork, so a child would wait for ever."""
    if _choices.tensorflow_process not in (None, os.getpid()):
        raise InputError(
            "TensorFlow cannot run in a process that was forked after it had started. Start workers with "
            "multiprocessing's 'spawn' method, or tag with a model from `csw-ner export`, which needs no TensorFlow."
        )
    _choices.tensorflow_process = os.getpid()


def tensorflow_is_running() -> bool:
    return _choices.tensorflow_process == os.getpid()


def _import_tensorflow() -> Any:
    if find_spec("tensorflow") is None:
        raise InputError("This needs TensorFlow, which is not installed. In the checkout: pip install .")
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
    """Import TensorFlow without its start-up notices, unless the user set TF_CPP_MIN_LOG_LEVEL to see them.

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


def _apply_choices(tf: Any) -> None:
    if _choices.device == "gpu" and not tf.config.list_physical_devices("GPU"):
        raise InputError(f"--device gpu: TensorFlow finds no GPU. {_GPU_ADVICE.get(sys.platform, '')}")
    try:
        if _choices.device == "cpu":
            tf.config.set_visible_devices([], "GPU")
        if _choices.small_networks or _choices.threads is not None:
            tf.config.threading.set_intra_op_parallelism_threads(1 if _choices.small_networks else _choices.threads)
        if _choices.threads is not None:
            tf.config.threading.set_inter_op_parallelism_threads(_choices.threads)
    except RuntimeError as error:
        raise InputError("TensorFlow has already started: choose the device and threads before that.") from error


def wants_bfloat16(precision: str) -> bool:
    """Whether Keras should use bfloat16. `auto` takes it where it is faster than float32."""
    if precision != "auto":
        return precision == "bfloat16"
    config = start_tensorflow().config
    if gpus := config.get_visible_devices("GPU"):
        capability = config.experimental.get_device_details(gpus[0]).get("compute_capability", (0, 0))
        return bool(capability >= _FIRST_GPUS_WITH_BFLOAT16)
    return has_fast_bfloat16()


def has_fast_bfloat16() -> bool:
    """Whether this processor is faster in bfloat16. Intel's AVX-512 instructions for it are slower, unlike AMD's."""
    return _processor_has("amx_bf16") or (_processor_has("avx512_bf16") and detected_info().vendor == "AuthenticAMD")


def _processor_has(feature: str) -> bool:
    # Not `host()`: where a virtual machine hides one flag, that is a generic model, which has few features.
    return feature in detected_info().features


def use_exact_arithmetic() -> None:
    """Make float32 mean float32 on a GPU too, and make a seed fix the result.

    It holds for the whole process, so only training and the comparison of ports ask for it.
    """
    tf = start_tensorflow()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    tf.config.experimental.enable_op_determinism()


def free_memory() -> None:
    """Collect a finished network, which lives in reference cycles, and hand its memory back where glibc keeps it."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
