"""Plays recorded events on the simulated host. It moves the clock in steps, and each step waits for
the consumers, so how late an event arrives does not depend on how fast this machine is."""

import collections
import time

from etwsim_events import shifted

STEPS_PER_SECOND = 10
IDLE_SECONDS = 5  # After so long without an event, the rest of a gap is skipped.


class Player:
    def __init__(self, kernel, speed, rate=float("inf")):
        self._kernel, self._clock = kernel, kernel.clock
        self._speed, self._rate = speed, rate
        self._step = self._clock.frequency // STEPS_PER_SECOND

    def play(self, events, settle):
        kernel, clock = self._kernel, self._clock
        with kernel.lock:
            assert not kernel.playing, "one trace at a time"
            kernel.playing = True
            start = clock.now() + self._step
            clock.hold_at(start)
        try:
            shift = start + self._step - events[0].stamp if events else 0
            self._run(collections.deque(events), shift, start)
            end = clock.now() + round(settle * clock.frequency)
            while clock.now() < end:
                self._take_step(collections.deque(), shift, end)
            with kernel.lock:
                for session in kernel.sessions.values() if events else ():
                    session.flush()
                kernel.wait_for_delivery()
            return shift
        finally:
            with kernel.lock:
                clock.release()
                kernel.playing = False

    def _run(self, pending, shift, busy):
        while pending:
            idle = self._clock.now() - busy > IDLE_SECONDS * self._clock.frequency
            with self._kernel.lock:
                if idle and not any(each.filling for each in self._kernel.sessions.values()):
                    self._clock.hold_at(pending[0].stamp + shift)
            if self._take_step(pending, shift, float("inf")):
                busy = self._clock.now()

    def _take_step(self, pending, shift, end):
        """Returns whether any session took an event."""
        kernel, clock = self._kernel, self._clock
        began = time.monotonic()
        with kernel.lock:
            before, accepted = clock.now(), kernel.accepted.total()
            clock.hold_at(min(before + self._step, end,
                              *(each.flush_due for each in kernel.sessions.values())))
            now = clock.now()
            while pending and pending[0].stamp + shift <= now:
                kernel.write(shifted(pending.popleft(), shift))
                if kernel.buffer_sent:
                    kernel.wait_for_delivery()
            kernel.flush_those_due()
            kernel.wait_for_delivery()
            accepted = kernel.accepted.total() - accepted
        pace = max((now - before) / clock.frequency / self._speed, accepted / self._rate)
        time.sleep(max(began + pace - time.monotonic(), 0))
        return accepted > 0
