"""The stock Java client. Each scenario is a static method of a class in java/."""

import pytest


@pytest.mark.parametrize(
    "name",
    [
        "Nodes.dataAndStat",
        "Nodes.createModes",
        "Nodes.multi",
        "Nodes.multiRead",
        "Nodes.asyncPipeline",
        "Access.digestAndSuper",
        "Access.ipAndInvalid",
        "Watches.oneShot",
        "Watches.persistentAndRecursive",
        "Watches.restoredAfterReconnect",
        "Sessions.closeRemovesEphemerals",
        "Sessions.expiry",
        "Sessions.resumeOnAnotherMember",
    ],
)
def test_stock_client(name, scenarios, ensemble):
    scenarios.run(name, ensemble)
