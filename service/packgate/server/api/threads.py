"""Threads apart from the 40 that all other routes share, so that neither side can use up the other's."""

from functools import partial

from anyio import CapacityLimiter, to_thread

# For rolling back and reading production, which must answer whatever else is stuck.
run_urgent = partial(to_thread.run_sync, limiter=CapacityLimiter(16))

# For the disk or the bucket, one chunk at a time. None of them ever waits for a client.
run_upload = partial(to_thread.run_sync, limiter=CapacityLimiter(8))
run_download = partial(to_thread.run_sync, limiter=CapacityLimiter(32))
