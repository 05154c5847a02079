"""Optimizers."""

from typing import Any

import keras
import tensorflow as tf


class FusedAdam(keras.optimizers.Adam):
    """Keras's Adam, with each weight updated by one kernel in place of a dozen passes over memory."""

    def _backend_update_step(self, gradients: Any, variables: Any, learning_rate: Any) -> None:
        step = tf.cast(self.iterations + 1, tf.float32)
        shared = {
            "beta1_power": tf.pow(self.beta_1, step),
            "beta2_power": tf.pow(self.beta_2, step),
            "lr": tf.convert_to_tensor(learning_rate),
            "beta1": tf.constant(self.beta_1),
            "beta2": tf.constant(self.beta_2),
            "epsilon": tf.constant(self.epsilon),
        }
        for gradient, variable in zip(gradients, variables):
            index = self._get_variable_index(variable)
            moments = {"m": self._momentums[index].handle, "v": self._velocities[index].handle}
            tf.raw_ops.ResourceApplyAdam(var=variable.handle, grad=gradient, **moments, **shared)


OPTIMIZERS = {"adam": FusedAdam, "nadam": keras.optimizers.Nadam, "rmsprop": keras.optimizers.RMSprop}
