import pytest
from support.gate import Gate
from support.outputs import keys


@pytest.fixture(scope="session")
def key_pair(tmp_path_factory):
    return [file.read_text() for file in keys(tmp_path_factory.mktemp("keys"))]


@pytest.fixture
def gate(tmp_path, key_pair):
    """Six uncertified nodes, and a signing key."""
    with Gate(tmp_path / "out", key_pair[0]).installed() as installed:
        yield installed
