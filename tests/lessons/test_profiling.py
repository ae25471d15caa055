"""Lesson 14b's real jobs, and the claims that its prose makes about them."""

import numpy as np
import pytest

from mlinfra.errors import InputError
from mlinfra.lessons.profiling import turns
from mlinfra.lessons.profiling.examples import DDP, RECOMMENDER, gpu_step
from mlinfra.lessons.profiling.slow_jobs import slow_job
from mlinfra.timeline import summarize


def test_the_convolutional_network_sends_five_groups_of_gradients():
    names = [span.name for span in gpu_step(DDP, 1).select(lane="GPU stream 40").spans]
    assert sum("AllReduce" in name for name in names) == 5


def test_the_recommender_is_mostly_idle_and_communicates_longer_than_it_computes():
    summary = summarize(gpu_step(RECOMMENDER, 0))
    assert summary.idle > summary.span / 2
    assert summary.exposed_communication > summary.compute


def test_the_measurements_behind_the_turns_are_those_of_the_traces():
    step = gpu_step(RECOMMENDER, 0)
    for name, time in turns.RECOMMENDER_TIMES.items():
        assert getattr(summarize(step), name) == pytest.approx(time, rel=1e-3)
    durations = sum(span.duration for span in step.spans)
    assert durations == pytest.approx(turns.RECOMMENDER_DURATIONS, rel=1e-3)
    for statistic, time in turns.JOB_B_TIMES.items():
        assert getattr(slow_job("B").compute_time[0], statistic)() == pytest.approx(time, rel=1e-3)


def test_job_a_has_one_slow_worker_and_its_replica_waits_least():
    job = slow_job("A")
    is_slow = job.compute_time > 2 * np.median(job.compute_time)
    assert is_slow[:, 0, 0].all() and is_slow.sum() == len(is_slow)
    sync = job.sync_time.mean(axis=0)
    assert (sync.argmin(axis=0) == 0).all()
    assert sync[1:, :3] == pytest.approx(job.timeline().duration / 2, rel=0.1)


@pytest.mark.parametrize("step", range(8))
def test_the_first_and_last_stages_of_job_a_wait_for_the_last_stage_of_replica_0(step):
    timeline = slow_job("A").timeline(step)

    def last_span(replica, stage, name):
        spans = timeline.select(lane=f"replica {replica}, stage {stage}").spans
        return max((span for span in spans if span.name == name), key=lambda span: span.end)

    slow_replica_done = last_span(0, 3, "backward").end
    for replica in (1, 2, 3):
        all_reduce = last_span(replica, 3, "all-reduce")
        assert 0 < all_reduce.start - slow_replica_done < 0.01 * timeline.duration
        assert last_span(replica, 0, "all-reduce").end == pytest.approx(all_reduce.end, rel=1e-3)
        assert last_span(replica, 3, "reduce-scatter").start >= all_reduce.end


def test_the_last_stage_of_job_a_spends_most_of_its_sync_time_in_the_reduce_scatter():
    job = slow_job("A")
    waiting = [each for each in job.operations if each.stage == 3 and each.replica > 0]
    reduce_scatter_time = sum(each.duration for each in waiting if each.name == "reduce-scatter")
    assert reduce_scatter_time > 0.75 * job.sync_time[:, 1:, 3].sum()


def test_the_all_reduce_of_job_a_is_slow_for_its_last_stage_in_two_steps():
    operations = slow_job("A").operations
    all_reduces = [each for each in operations if each.name == "all-reduce" and each.stage == 3]
    slow = [each for each in all_reduces if each.duration > 0.3]
    assert {each.step for each in slow} == {0, 2}
    assert [each.duration for each in slow] == pytest.approx([2] * len(slow), rel=0.1)


def test_the_last_stage_of_job_b_waits_for_the_first_in_the_all_reduce():
    timeline = slow_job("B").timeline(step=0)
    for replica in range(2):
        lanes = [timeline.select(lane=f"replica {replica}, stage {stage}") for stage in range(4)]
        first, last = [span for lane in lanes for span in lane.spans if span.name == "all-reduce"]
        assert last.start < first.start
        assert last.end == pytest.approx(first.end, rel=1e-2)


def test_the_last_stage_is_slow_in_every_replica_of_jobs_b_and_c():
    for letter in "BC":
        times = slow_job(letter).compute_time
        assert (times[:, :, -1] > 1.3 * times[:, :, 0]).all()


def test_the_straggler_of_job_c_moves():
    slowest = slow_job("C").compute_time[:, :, 0].argmax(axis=1)
    assert np.bincount(slowest).max() <= 2


@pytest.mark.parametrize("options", [{"step": 8}, {"replicas": [2]}, {"replicas": []}])
def test_a_step_or_a_replica_that_was_not_recorded_is_refused(options):
    with pytest.raises(InputError, match="from 0 to"):
        slow_job("B").timeline(**options)
