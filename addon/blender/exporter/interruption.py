"""Makes Ctrl-C stop the work, although Blender swallows it or is deep in a render."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# How long Blender gets to come back to Python by itself.
_GRACE_SECONDS = 0.5
_INTERRUPTED = 128 + signal.SIGINT


@contextmanager
def raising_on_ctrl_c() -> Iterator[None]:
    """Inside Blender the handler is Blender's own, which ends a render as if it were finished."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler if handler is None else handler)


@contextmanager
def interruptible(clean_up: Callable[[], None]) -> Iterator[None]:
    """After a Ctrl-C this raises `KeyboardInterrupt`, whatever the block has made of it.

    If the block does not end in time, `clean_up` is called and the process exits with 130.
    """
    is_interrupted, has_ended = threading.Event(), threading.Event()
    # Python's handlers wait for the main thread. The number of the signal is written at once.
    receiver, sender = socket.socketpair()
    sender.setblocking(False)

    def watch() -> None:
        while signals := receiver.recv(64):
            if signal.SIGINT in signals:
                is_interrupted.set()
                if not has_ended.wait(_GRACE_SECONDS):
                    clean_up()
                    os._exit(_INTERRUPTED)

    watcher = threading.Thread(target=watch)
    wakeup = signal.set_wakeup_fd(sender.fileno())
    watcher.start()
    try:
        with raising_on_ctrl_c():
            yield
    finally:
        has_ended.set()
        signal.set_wakeup_fd(wakeup)
        sender.close()
        watcher.join()
        receiver.close()
        if is_interrupted.is_set():
            raise KeyboardInterrupt
