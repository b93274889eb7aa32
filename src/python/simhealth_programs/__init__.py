"""The entry points of the wheel's `simhealthd` and `simhealth`.

They are apart from the simhealth package, whose import brings in NumPy.
"""

import importlib.util
import os
import signal
import sys

# Where distributions keep their trusted certificates. The wheel's libcurl knows only the first.
_AUTHORITIES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def _restore_signals() -> None:
    """Undoes what Python did to them at its start. A SIGINT that was ignored stays so."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def _find_authorities() -> None:
    for path in (os.environ.get("CURL_CA_BUNDLE"), os.environ.get("SSL_CERT_FILE")):
        if path:
            os.environ["CURL_CA_BUNDLE"] = path
            return
    for path in _AUTHORITIES:
        if os.path.isfile(path):
            os.environ["CURL_CA_BUNDLE"] = path
            return


def _start_mujoco() -> None:
    """Called only for a command that needs it."""
    spec = importlib.util.find_spec("mujoco")
    # Uninstalling it can leave a folder of that name, which has no origin.
    if not spec or not spec.origin:
        raise ImportError(f"none is installed; run `{sys.executable} -m pip install mujoco`")
    # Nothing is drawn or multiplied, so spare the start a graphics library and a pool of threads.
    os.environ["MUJOCO_GL"] = "disable"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from simhealth import _loader

    _loader.take_over()


def simhealthd() -> None:
    """Becomes the daemon, so that signals and the exit status are its own."""
    _restore_signals()
    os.execv(os.path.join(os.path.dirname(__file__), "simhealthd"), sys.argv)


def simhealth() -> None:
    _restore_signals()
    _find_authorities()
    from . import _cli

    # The command has flushed its output, and Python's own shutdown would only take time.
    os._exit(_cli.main([os.fsencode(word) for word in sys.argv], _start_mujoco))
