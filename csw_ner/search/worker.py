"""The program of a trial's process: read a task from stdin, run it, and write its outcome to stdout as JSON."""

import importlib
import json
import os
import pickle
import sys
import threading


def main() -> None:
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # so that nothing the task prints is taken for the answer
    sys.path[:], warm = pickle.load(sys.stdin.buffer)
    try:
        if warm:
            # Importing starts none of TensorFlow's threads, so the task can still choose them.
            importlib.import_module("csw_ner.networks")
            importlib.import_module("csw_ner.search.objective")
        task = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_end_with_parent, daemon=True).start()
        outcome = task()
    except Exception as error:
        outcome = {"status": "failed", "reason": f"{type(error).__name__}: {error}"}
    answer.write(json.dumps(outcome))
    answer.flush()
    os._exit(0)  # TensorFlow takes seconds to shut down


def _end_with_parent() -> None:
    """The parent holds stdin open, so it closes when the parent dies, even by SIGKILL."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    main()
