"""A wall clock for the daemon that a test can move: its end of tests/daemon/shift_clock.c."""

import os

import pytest

from support.daemon import BUILD, Daemon
from support.ingest import SANITIZED

needs_preload = pytest.mark.skipif(SANITIZED, reason="a sanitizer must be the first library loaded")


class Clock:
    def __init__(self, folder):
        self.folder, self.path = folder, folder / "shift"
        self.path.write_bytes(bytes(16))
        library = BUILD / "tests/daemon/shift_clock.so"
        self.env = {**os.environ, "LD_PRELOAD": library, "SHIFT_CLOCK": self.path}

    def shift(self, seconds):
        with self.path.open("r+b") as file:
            file.write(seconds.to_bytes(8, "little", signed=True))

    def sleep_for(self, seconds):
        """As if the machine had been suspended for so long."""
        with self.path.open("r+b") as file:
            file.seek(8)
            file.write(seconds.to_bytes(8, "little"))

    def daemon(self, max_age):
        return Daemon(self.folder, "--max-age", max_age, env=self.env)
