"""The server under test against a standalone ZooKeeper, request by request."""

import os

import pytest

from differential.requests import Op
from differential.workload import Workload
from ensemble import Ensemble, Server

SEEDS = [int(seed) for seed in os.environ.get("DIFFERENTIAL_SEEDS", "1,2").split(",")]
STEPS = int(os.environ.get("DIFFERENTIAL_STEPS", "2500"))

# Reaping runs on each server's own clock, so it must not run at all.
NO_REAPING = {"znode.container.checkIntervalMs": "86400000"}
NEVER_SUCCEED = {Op.NOTIFICATION, Op.CHECK, Op.RECONFIG, Op.UNASSIGNED}
ERRORS = {-5, -8, -101, -102, -103, -108, -110, -111, -114, -121, -125}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("size", [1, 3], ids=["standalone", "follower"])
def test_same_replies_and_events(size, seed, tmp_path):
    reference = Ensemble(
        Server.ZOOKEEPER, 1, tmp_path / "reference", {"forceSync": "no"}, NO_REAPING
    )
    subject = Ensemble(Server.under_test(), size, tmp_path / "subject", {}, NO_REAPING)
    with reference, subject:
        # All sessions share a member, since reads elsewhere may rightly be stale.
        member = subject.leader() if size == 1 else subject.followers()[0]
        workload = Workload(seed, reference.leader().port, member.port, standalone=size == 1)
        try:
            workload.run(STEPS)
        finally:
            print(subject.logs())

    outcomes, events = workload.both.outcomes, workload.both.events
    print(f"compared {outcomes.total()} replies and {events.total()} events")
    if not {"DIFFERENTIAL_SEEDS", "DIFFERENTIAL_STEPS"} & os.environ.keys():
        assert_everything_was_seen(outcomes, events)


def assert_everything_was_seen(outcomes, events):
    """Two servers that refused everything would agree too. A run of your own may be too short."""
    assert {op for op, err in outcomes if err == 0} == set(Op) - NEVER_SUCCEED
    assert {err for _, err in outcomes} >= ERRORS
    assert set(events) == {1, 2, 3, 4}
