"""Builds whose hooks read what the hooks of earlier builds left in their variables run one after the other."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from stoker.install.job import InstallJob
from stoker.schedule.link import SchedulerLink


@contextmanager
def in_turn(job: InstallJob, link: SchedulerLink) -> Iterator[InstallJob]:
    state, file = job.hooks, job.settings.hooks
    if not (state and state.carried and file) or state.has_the_turn:
        yield job
        return
    from stoker.hooks.sharing import lock_of
    from stoker.plan.site_code import names_in_builds
    from stoker.system.lock import hold

    # `eb` takes the variables once, and a resumed build has its own copy of them.
    wanted = state.looked_at if job.spec.support.kind == "native" and not job.settings.resume else state.carried
    if names_in_builds(job.spec.recipe, file).isdisjoint(wanted):
        yield job
        return
    with hold(lock_of(state.shared), lambda _: link.step_aside("another build, whose hooks share its variables")):
        link.step_back_in()
        yield replace(job, hooks=replace(state, has_the_turn=True))
