import psutil
import pytest


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    """A second guard, in case a release of Ray finds a new way to look outside."""
    if [name for name, link in psutil.net_if_stats().items() if link.isup] != ["lo"]:
        pytest.exit(
            "Run these tests in a network namespace that has only loopback: "
            "unshare -n sh -c 'ip link set lo up && pytest tests/extras/interop/ray'",
            returncode=1,
        )
