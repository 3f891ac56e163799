import time


def stay_within_one_day(seconds=30):
    """For a test of today's usage, which starts again at midnight UTC. Waits that out if it is so near."""
    if (left := 86_400 - time.time() % 86_400) < seconds:
        time.sleep(left + 0.1)
