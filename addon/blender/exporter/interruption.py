"""Lets Ctrl-C or a termination signal stop a conversion, even in the middle of a render."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

# After a signal, how long Blender has to return to Python before the process is ended.
_GRACE_SECONDS = 0.5
# Windows has no SIGHUP, which a terminal sends when it is closed.
_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
# By convention, a program killed by signal N exits with status 128 + N.
_SIGNALLED = 128


def _stop(number: int, frame: object = None) -> NoReturn:
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(_SIGNALLED + number)


@contextmanager
def raising_on_signals() -> Iterator[None]:
    """Turn each signal into an exception, so that `finally` blocks clean up.

    Blender's own Ctrl-C handler would end a render as if it had finished. SIGTERM and SIGHUP stay
    ignored if they already are, as under `nohup`.
    """
    handled = [n for n in _SIGNALS if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, _stop) for number in handled}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, _stop if handler is None else handler)


@contextmanager
def interruptible(clean_up: Callable[[], None]) -> Iterator[None]:
    """Make sure that a signal stops the `with` block, even while Blender is busy in C code.

    If the block ends soon after the signal, the signal's exception is raised then, even if Blender
    swallowed it. Otherwise a thread calls `clean_up` and exits the process.
    """
    received: list[int] = []
    has_ended = threading.Event()
    # Python's handlers only run once the main thread is free, but the wakeup socket gets the
    # signal's number at once.
    receiver, sender = socket.socketpair()
    sender.setblocking(False)

    def watch() -> None:
        while numbers := receiver.recv(64):
            received.extend(number for number in numbers if number in _SIGNALS)
            if received and not has_ended.wait(_GRACE_SECONDS):
                clean_up()
                os._exit(_SIGNALLED + received[0])

    watcher = threading.Thread(target=watch)
    wakeup = signal.set_wakeup_fd(sender.fileno())
    watcher.start()
    try:
        with raising_on_signals():
            yield
    finally:
        has_ended.set()
        signal.set_wakeup_fd(wakeup)
        sender.close()
        watcher.join()
        receiver.close()
        if received:
            _stop(received[0])
