"""A user's own workload: judged by how it ended, and by the log profiles that the user names."""

from __future__ import annotations

from ...model.results import Judgement
from ..base import Kind
from ..ended import Ended
from ..shared.exit_status import judge_by_exit
from ..shared.training_steps import with_steps


class Own(Kind):
    name = "own"
    in_catalog = False
    reads = ("exit code",)
    shows_nccl = True

    def judge(self, job: Ended) -> Judgement:
        return with_steps(job, judge_by_exit(job))


KIND = Own()
