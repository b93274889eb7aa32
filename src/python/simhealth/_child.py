"""Runs the launcher's program as a child that is signalled, and ends, as if it were this process.

As a child it is an ordinary `python SCRIPT`, and however it ends there is someone left to sum up.
"""

import contextlib
import ctypes
import os
import resource
import signal
import subprocess
import sys
import threading
import warnings
from typing import NoReturn

_PASSED_ON = {
    getattr(signal, f"SIG{name}")
    for name in ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM", "XCPU")
}
_PR_SET_PDEATHSIG = 1
# How long the witness waits for a signal that is being sent to each process in turn.
_WITNESS_WAIT_S = 0.05


class _Witness:
    """Tells a signal to the whole process group, such as Ctrl-C, from one to this process alone.

    The program has the first kind already, and a second copy would interrupt its handler. The
    witness is an idle process in the same group, which is asked whether it got the signal too.
    """

    def __init__(self) -> None:
        questions, self._ask = os.pipe()
        self._hear, answers = os.pipe()
        with warnings.catch_warnings(action="ignore"):  # The other threads are NumPy's, and idle.
            self._pid = os.fork()
        if self._pid == 0:
            try:
                os.close(self._ask)
                while number := os.read(questions, 1):
                    os.write(answers, bytes([bool(signal.sigtimedwait(number, _WITNESS_WAIT_S))]))
            finally:
                os._exit(0)
        os.close(questions)
        os.close(answers)

    def saw(self, number: int) -> bool:
        with contextlib.suppress(OSError):
            os.write(self._ask, bytes([number]))
            return os.read(self._hear, 1) == b"\1"
        return False

    def dismiss(self) -> None:
        os.close(self._ask)
        os.waitpid(self._pid, 0)


def run(command: list[str], variables: dict[str, str]) -> int:
    """Returns the program's status, which is negative if a signal ended it."""
    passed_on = {each for each in _PASSED_ON if signal.getsignal(each) != signal.SIG_IGN}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, passed_on)
    witness = _Witness()
    prctl = ctypes.CDLL(None).prctl

    def prepare_child() -> None:
        prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))  # That one cannot be passed on.
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    child = subprocess.Popen(command, env=variables, close_fds=False, preexec_fn=prepare_child)

    waiting: list[int] = []
    asking = threading.Lock()

    def pass_on(number: int, _frame: object) -> None:
        # This may interrupt itself at any line, and the witness takes one question at a time.
        waiting.append(number)
        while waiting and asking.acquire(blocking=False):
            try:
                while waiting:
                    if child.returncode is None and not witness.saw(waiting[0]):
                        child.send_signal(waiting[0])
                    del waiting[0]
            finally:
                asking.release()

    for number in passed_on:
        signal.signal(number, pass_on)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    status = child.wait()
    witness.dismiss()
    return status


def exit_like(status: int) -> NoReturn:
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # The program's core is the one to keep.
        with contextlib.suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    sys.exit(status if status >= 0 else 128 - status)
