"""Ensembles of the server under test, and the compiled Java scenarios."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from ensemble import Ensemble, Server
from scenarios import JavaScenarios

# The default is a minute, too long to wait for a container or a TTL node to go.
FAST_REAPING = {"znode.container.checkIntervalMs": "200"}


def pytest_report_header() -> str:
    return f"server under test: {Server.under_test().value}"


@pytest.fixture(scope="module")
def module_ensemble(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Ensemble]:
    folder = tmp_path_factory.mktemp("ensemble")
    with Ensemble(Server.under_test(), 3, folder, properties=FAST_REAPING) as ensemble:
        yield ensemble


@pytest.fixture
def ensemble(module_ensemble: Ensemble) -> Iterator[Ensemble]:
    """Three serving members. A module's tests share them, so each keeps to its own paths."""
    module_ensemble.start()
    yield module_ensemble
    print(module_ensemble.logs())


@pytest.fixture(scope="session")
def scenarios(tmp_path_factory: pytest.TempPathFactory) -> JavaScenarios:
    return JavaScenarios(Path(__file__).with_name("java"), tmp_path_factory.mktemp("classes"))
