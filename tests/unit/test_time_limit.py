import signal
import time

import pytest

from plugins.plugin_utils._ansible.time_limit import time_limit


def test_the_limit_ends_a_wait_and_leaves_the_tasks_own_timeout_standing():
    handler = signal.getsignal(signal.SIGALRM)
    signal.alarm(1000)
    try:
        with pytest.raises(TimeoutError), time_limit(1):
            time.sleep(100)
    finally:
        left = signal.alarm(0)
    assert 0 < left < 1000 and signal.getsignal(signal.SIGALRM) is handler
