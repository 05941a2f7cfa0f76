import time


def seconds(function, *arguments, **options):
    """How long a call takes, and what it returns."""
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result
