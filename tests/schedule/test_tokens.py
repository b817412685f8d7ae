"""Whatever a tool does with its jobserver, the pool knows how many cores it may be using."""

import os
import tempfile
from contextlib import suppress

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from stoker.schedule.graph import Task
from stoker.schedule.pool import Pool
from stoker.schedule.tokens import Tokens

TOOLS = st.integers(0, 1)


class TwoJobservers(RuleBasedStateMachine):
    @initialize(cores=st.integers(2, 8), most=st.integers(1, 8), own_return_pipe=st.booleans())
    def start(self, cores, most, own_return_pipe):
        self.folder, self.pool, self.now, self.in_use = tempfile.TemporaryDirectory(), Pool(cores), 0.0, [0, 0]
        self.tokens = []
        for name in "ab":
            offers = f"{self.folder.name}/{name}"
            returns = offers + "-back" * own_return_pipe
            for pipe in {offers, returns}:
                os.mkfifo(pipe)
            self.tokens.append(Tokens(offers, returns, most))
            self.pool.admit(Task(name)).tokens = self.tokens[-1]

    @rule(seconds=st.sampled_from([0, 0.01, 0.05, 1]))
    def the_scheduler_hands_out(self, seconds):
        self.now += seconds
        for tokens in self.tokens:
            tokens.collect(self.now)
            if (count := min(self.pool.free_cores, tokens.room(self.now))) > 0:
                tokens.offer(count, self.now)

    @rule(tool=TOOLS, count=st.integers(1, 4))
    def a_tool_takes_tokens(self, tool, count):
        with suppress(BlockingIOError):
            self.in_use[tool] += len(os.read(self.tokens[tool].offers, count))

    @rule(tool=TOOLS)
    def a_job_ends(self, tool):
        if self.in_use[tool]:
            self.in_use[tool] -= os.write(self.tokens[tool].returns, b"+")

    @rule()
    def all_that_is_unused_comes_back(self):
        self.now += 1
        for tokens in self.tokens:
            tokens.collect(self.now)
        assert self.pool.free_cores == self.pool.cores - 2 - sum(self.in_use)

    @invariant()
    def no_core_is_lent_twice(self):
        assert self.pool.free_cores >= 0
        assert all(used <= tokens.lent < tokens.most for used, tokens in zip(self.in_use, self.tokens, strict=True))

    def teardown(self):
        for tokens in getattr(self, "tokens", ()):
            tokens.close()
        if hasattr(self, "folder"):
            self.folder.cleanup()


TestTokens = TwoJobservers.TestCase
