"""What the command sets for its whole process, before anything slow is imported. A host program is left alone."""

import _thread
import atexit
import codecs
import gc
import io
import signal
import sys

_INTERRUPTED = 130
_RETRY_S = 0.05
# Imports make half a million objects that last, and at Python's own 700 it searches them for garbage again and again.
_OBJECTS_PER_COLLECTION = 20_000  # no more, so that a collection holds a flight up for a few milliseconds only
_STAND_INS = {"█": "#", "▒": ":", "░": ".", "×": "x", "±": "+/-", "²": "2", "³": "3", "°": " deg", "σ": "sigma"}
_STAND_INS |= {"−": "-", "–": "-", "…": "...", "∞": "inf", "→": "->", "µ": "u", "·": ".", "÷": "/", "Σ": "sum"}
_STAND_INS |= {"▀": "#", "▄": "#"}


def prepare_if_command() -> None:
    if _is_command():
        _end_quietly_on_interrupt()
        _write_in_any_encoding()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)


def skip_last_collection() -> None:
    """Python takes half a second to collect torch's objects as it ends.

    Not for after a user's code has run: a file that it left open would lose what it has not flushed.
    """
    if _is_command():
        atexit.register(gc.freeze)


def _is_command() -> bool:
    """Python imports the package before any entry point runs, so the package has to ask who is starting."""
    program = "/" + "".join(sys.argv[:1]).replace("\\", "/")  # pathlib is itself slow to import
    is_module = program == "/-m" and sys.orig_argv[-len(sys.argv)] in ("coverdrone", "-mcoverdrone")
    return is_module or program.endswith(("/coverdrone", "/coverdrone.exe", "/coverdrone/__main__.py"))


def _end_quietly_on_interrupt() -> None:
    """Within an import or a callback, Ctrl-C can turn into any error at all, or be swallowed."""

    def interrupt(number: int, frame: object) -> None:
        sys.excepthook = lambda *error: sys.exit(_INTERRUPTED)
        sys.unraisablehook = retry
        raise KeyboardInterrupt

    def retry(swallowed: "sys.UnraisableHookArgs") -> None:
        import threading
        from contextlib import suppress

        if swallowed.exc_type is KeyboardInterrupt:
            timer = threading.Timer(_RETRY_S, _thread.interrupt_main)
            timer.daemon = True
            with suppress(RuntimeError):  # Python is ending already
                timer.start()

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
        signal.signal(signal.SIGINT, interrupt)


def _write_in_any_encoding() -> None:
    """Where the output's encoding lacks one of our symbols, it is spelled in ASCII."""

    def stand_in(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        return _STAND_INS.get(error.object[error.start], "?"), error.start + 1

    codecs.register_error("coverdrone", stand_in)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="coverdrone")
