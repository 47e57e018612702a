# SPDX-License-Identifier: BSD-3-Clause
"""A target or a client that hangs for a while."""

import contextlib
import signal


@contextlib.contextmanager
def stopped(owner):
    """Holds `owner.process` still. It goes on afterwards even if the test fails, so it can end."""
    owner.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        owner.process.send_signal(signal.SIGCONT)
