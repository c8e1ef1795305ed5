"""Makes Ctrl-C or a request to terminate stop the work, even where Blender is deep in a render."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

# How long Blender gets to come back to Python by itself.
_GRACE_SECONDS = 0.5
# Windows has no SIGHUP, which a terminal sends when it is closed.
_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
# A shell gives this plus the signal's number as the exit code of a program that a signal ended.
_SIGNALLED = 128


def _stop(number: int, frame: object = None) -> NoReturn:
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(_SIGNALLED + number)


@contextmanager
def raising_on_signals() -> Iterator[None]:
    """Turns each signal into an exception, so that `finally` blocks clean up.

    Inside Blender the handler for Ctrl-C is Blender's own, which ends a render as if it were done.
    A signal that is ignored, as under `nohup`, stays so.
    """
    heeded = [n for n in _SIGNALS if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, _stop) for number in heeded}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, _stop if handler is None else handler)


@contextmanager
def interruptible(clean_up: Callable[[], None]) -> Iterator[None]:
    """After a signal this raises its exception, even if Blender has swallowed that in the block.

    If the block does not end in time, `clean_up` is called and the process exits.
    """
    received: list[int] = []
    has_ended = threading.Event()
    # Python's handlers wait for the main thread. The number of the signal is written at once.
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
