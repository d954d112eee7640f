import pytest

from tests.sources.servers import library, postgres_server, s3_server


@pytest.fixture(scope="session")
def postgres_port():
    library("adbc_driver_postgresql")
    with postgres_server() as port:
        yield port


@pytest.fixture(scope="session")
def s3_port(tmp_path_factory):
    library("obstore")
    with s3_server(tmp_path_factory.mktemp("s3")) as port:
        yield port
