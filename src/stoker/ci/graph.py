"""Which jobs lie above which, and whose files can be the same.

A set of jobs is a number with a bit for each, so that asking for every job's ancestors stays cheap with thousands.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache, reduce
from itertools import compress
from operator import or_

from stoker.ci import patterns
from stoker.ci.model import Pipeline

JobSet = int


def union(sets: Iterable[JobSet]) -> JobSet:
    return reduce(or_, sets, 0)


class JobGraph:
    def __init__(self, pipeline: Pipeline) -> None:
        self._jobs = list(pipeline.jobs.values())
        self._names = list(pipeline.jobs)
        self.only = {job.name: 1 << position for position, job in enumerate(self._jobs)}
        self.above: dict[str, JobSet] = {}  # all that it needs, at any depth
        self.makers_above: dict[str, JobSet] = {}  # those of them that have outputs
        self.feeders: dict[str, JobSet] = {}  # the nearest of those on each path
        self._by_start: dict[str, dict[str, JobSet]] = {}
        with_outputs = union(self.only[job.name] for job in self._jobs if job.outputs)
        for job in self._jobs:
            self.above[job.name] = union(self.only[need] | self.above[need] for need in job.needs)
            self.makers_above[job.name] = self.above[job.name] & with_outputs
            self.feeders[job.name] = union(self.only[need] & with_outputs or self.feeders[need] for need in job.needs)
            for plain in patterns.plain(job.products):
                makers = self._by_start.setdefault(patterns.fixed_start(plain), {})
                makers[plain] = makers.get(plain, 0) | self.only[job.name]
        self._starts = sorted(self._by_start)
        self._with_products = union(self.only[job.name] for job in self._jobs if job.products)
        self._makers_of = cache(self._search)

    def names(self, jobs: JobSet) -> tuple[str, ...]:
        first = max((jobs & -jobs).bit_length() - 1, 0)
        is_member = f"{jobs >> first:b}"[::-1].encode().replace(b"0", b"\0")
        return tuple(compress(self._names[first : jobs.bit_length()], is_member))

    def may_make(self, wanted: Sequence[str]) -> JobSet:
        """The jobs whose outputs or reports can match these patterns too."""
        return union(map(self._makers_of, patterns.plain(wanted)))

    def _search(self, pattern: str) -> JobSet:
        if pattern.startswith("**"):
            return self._with_products
        start = patterns.fixed_start(pattern)
        shorter = [start[:length] for length in range(len(start)) if start[:length] in self._by_start]
        longer = self._starts[bisect_left(self._starts, start) : bisect_left(self._starts, start + chr(0x10FFFF))]
        return union(
            makers
            for other_start in (*shorter, *longer)
            for other, makers in self._by_start[other_start].items()
            if _can_meet(pattern.split("/"), other.split("/"))
        )

    def turns(self) -> dict[str, str]:
        """Jobs that may write the same file, and that no need orders, take turns. Such a group has one value."""
        groups: list[JobSet] = []
        for job in self._jobs:
            earlier = self.only[job.name] - 1
            if rivals := self.may_make(job.products) & earlier & ~self.above[job.name]:
                joined = union(group for group in groups if group & rivals) | rivals | self.only[job.name]
                groups = [*(group for group in groups if not group & rivals), joined]
        return {name: names[0] for names in map(self.names, groups) for name in names}


def _can_meet(first: Sequence[str], second: Sequence[str]) -> bool:
    """When in doubt, they can."""
    for one, two in zip(first, second, strict=False):
        if "**" in (one, two):
            return True
        ones, twos = patterns.WILDCARD.split(one), patterns.WILDCARD.split(two)
        if len(ones) == len(twos) == 1:
            fits = one == two
        elif len(ones) == 1 or len(twos) == 1:
            fits = fnmatchcase(two, one) or fnmatchcase(one, two)
        else:
            fits = "[" in one + two or (_agree(ones[0], twos[0]) and _agree(ones[-1][::-1], twos[-1][::-1]))
        if not fits:
            return False
    return True


def _agree(one: str, two: str) -> bool:
    return one.startswith(two) or two.startswith(one)
