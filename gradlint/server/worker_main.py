"""The analysing process: it answers requests on standard input until the server closes it."""

from __future__ import annotations

import gc
import os
import pickle
import signal
import sys
import traceback
from contextlib import suppress
from typing import BinaryIO

from gradlint.collector import collect_seldom
from gradlint.server.analyser import Analyser
from gradlint.server.messages import Failure


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server decides when this process ends.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # What a rule pack prints belongs in the editor's log, not among the answers.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with suppress(EOFError, BrokenPipeError), answers:
        _answer_requests(sys.stdin.buffer, answers)


def _answer_requests(requests: BinaryIO, answers: BinaryIO) -> None:
    analyser = Analyser()
    collect_seldom()
    gc.freeze()
    while True:
        request = pickle.load(requests)
        try:
            answer = analyser.answer(request)
        except Exception as error:
            traceback.print_exc()
            answer = Failure(f"internal error ({type(error).__name__}: {error})")
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()
