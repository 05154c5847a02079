"""The program of a worker: read tasks from stdin, run each, and write its outcome to stdout as a line of JSON."""

import gc
import json
import os
import pickle
import queue
import sys
import threading
from typing import IO


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # so that nothing a task prints is taken for an answer
    # Not sys.stdin itself: Python aborts at exit if another thread is still waiting on that.
    messages = os.fdopen(0, "rb", closefd=False)
    sys.path[:], setup, shared = pickle.load(messages)
    tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=[messages, tasks], daemon=True).start()

    from csw_ner.runtime import configure

    configure(**setup)
    shared = pickle.loads(shared)
    while True:
        try:
            answer = json.dumps(pickle.loads(tasks.get())(shared))
        except Exception as error:
            answer = json.dumps({"status": "failed", "reason": f"{type(error).__name__}: {error}"})
        print(answer, file=answers, flush=True)
        if "keras" in sys.modules:
            sys.modules["keras"].backend.clear_session(free_memory=False)
        gc.collect()


def _receive(messages: IO[bytes], tasks: "queue.SimpleQueue[bytes]") -> None:
    """The parent holds stdin open, so it closes when the parent dies, even by SIGKILL."""
    try:
        while True:
            tasks.put(pickle.load(messages))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
