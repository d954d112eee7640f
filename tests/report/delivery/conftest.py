import pytest

from tests.support import factor_data


@pytest.fixture
def small(project):
    return project.index(factor_data(12, indicators=3), components=1)
