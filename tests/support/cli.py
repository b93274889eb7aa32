"""The simhealth program, as a script sees it and as a terminal does."""

import contextlib
import fcntl
import json
import os
import pty
import socket
import struct
import subprocess
import termios

from support.daemon import PATIENCE_S, SIMHEALTH


class Cli:
    def __init__(self, folder, env, program=SIMHEALTH):
        self.folder = folder
        self.env = {k: v for k, v in env.items() if k not in ("NO_COLOR", "SIMHEALTH_TOKEN")}
        self.program = program

    @classmethod
    @contextlib.contextmanager
    def without_daemon(cls, folder):
        with socket.socket() as held:
            held.bind(("127.0.0.1", 0))
            address = f"127.0.0.1:{held.getsockname()[1]}"
            yield cls(folder, {**os.environ, "SIMHEALTH_SERVER": address, "SIMHEALTH_URL": address})

    @contextlib.contextmanager
    def start(self, *words, env=None, **streams):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(
            [self.program, *map(str, words)],
            cwd=self.folder,
            env={**self.env, **(env or {})},
            **{**pipes, **streams},
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def __call__(self, *words, status=0, stdin=None, env=None):
        """Runs it to its end, and checks the exit status."""
        with self.start(*words, env=env) as process:
            out, err = (text.decode() for text in process.communicate(stdin, PATIENCE_S))
        assert process.returncode == status, out + err
        return subprocess.CompletedProcess(words, status, out, err)

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def error(self, *words, status=2, **options):
        """The one line that it gives for a failure, with nothing on standard output."""
        result = self(*words, status=status, **options)
        assert result.stdout == ""
        (line,) = result.stderr.splitlines()
        assert line.startswith("simhealth: ")
        return line

    def on_terminal(self, *words, columns=80, env=None):
        """All that it writes to a terminal."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        shown = b""
        with self.start(*words, env={"TERM": "xterm", **(env or {})}, stdout=theirs, stderr=theirs):
            os.close(theirs)
            with contextlib.suppress(OSError):  # how a terminal's other end reads once it is closed
                while piece := os.read(ours, 65536):
                    shown += piece
        os.close(ours)
        return shown.decode().replace("\r\n", "\n")
