import uuid

import pytest

import glovebox


@pytest.fixture
def box():
    with glovebox.Client(tenant=uuid.uuid4().hex) as client:
        yield client


@pytest.fixture
def abox():
    return glovebox.AsyncClient(tenant=uuid.uuid4().hex)
