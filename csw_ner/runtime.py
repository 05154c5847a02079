"""Where networks run. Importing this module comes before importing TensorFlow, and keeps its start quiet."""

import os
from typing import Literal

from csw_ner.errors import InputError

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

Device = Literal["auto", "cpu", "gpu"]


def configure(*, device: Device = "auto", threads: int | None = None) -> None:
    """Choose the device and the number of CPU threads. Call it before the first model is trained or loaded."""
    if device == "auto" and threads is None:
        return
    import tensorflow as tf
    from threadpoolctl import threadpool_limits

    if device == "gpu" and not tf.config.list_physical_devices("GPU"):
        raise InputError("--device gpu: TensorFlow finds no GPU. It may need: pip install 'tensorflow[and-cuda]'")
    try:
        if device == "cpu":
            tf.config.set_visible_devices([], "GPU")
        if threads is not None:
            tf.config.threading.set_intra_op_parallelism_threads(threads)
            tf.config.threading.set_inter_op_parallelism_threads(threads)
            threadpool_limits(threads)
    except RuntimeError as error:
        raise InputError("TensorFlow has already started: choose the device and threads before that.") from error


def use_exact_arithmetic() -> None:
    """Make float32 mean float32 on a GPU too, and make a seed fix the result."""
    import tensorflow as tf

    tf.config.experimental.enable_tensor_float_32_execution(False)
    tf.config.experimental.enable_op_determinism()
