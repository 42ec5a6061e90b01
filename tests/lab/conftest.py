"""The lab's fixtures. One run of pytest is one node of one suite."""

import pytest

from image import SUITES
from node import Site, running_node


def pytest_addoption(parser):
    parser.addoption("--suite", choices=SUITES, default="bookworm", help="the Debian suite to boot")


def pytest_configure(config):
    config.addinivalue_line("markers", "core: runs on every suite even without --all")
    config.addinivalue_line("markers", "usual: runs on bookworm even without --all")
    config.addinivalue_line("markers", "site(Site): the Slurm configuration that the test begins with")
    config.addinivalue_line("markers", "own_site: the test configures Slurm itself")


def site_of(item):
    marker = item.get_closest_marker("site")
    return marker.args[0] if marker else Site()


def pytest_collection_modifyitems(items):
    # Restarting Slurm is slow, so the tests of one configuration run together.
    items.sort(key=lambda item: (bool(item.get_closest_marker("own_site")), site_of(item) != Site(),
                                 repr(site_of(item))))


@pytest.fixture(scope="session")
def booted(pytestconfig):
    with pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        manager = running_node(pytestconfig.getoption("suite"))
        node = manager.__enter__()
    try:
        node.enable()
        node.sh("lab-reset")
        yield node
    finally:
        manager.__exit__(None, None, None)


@pytest.fixture
def node(booted, request):
    if not request.node.get_closest_marker("own_site"):
        booted.configure(site_of(request.node))
    yield booted
    # Shown only if the test failed.
    print(booted.attempt("journalctl --output=cat --after-cursor=$(cat /run/lab/cursor) | grep -a 'gpu.adopt' | tail;"
                         "tail /var/log/slurm/slurmd.log /run/lab/*.out; lab-reset").stdout)
