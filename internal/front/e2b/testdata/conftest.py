import pytest
from e2b_code_interpreter import Sandbox


@pytest.fixture
def create():
    """Makes sandboxes, which end with the test."""
    made = []

    def create(*template, **options):
        made.append(Sandbox.create(*template, **options))
        return made[-1]

    yield create
    for sandbox in made:
        sandbox.kill()


@pytest.fixture(scope="module")
def shared():
    with Sandbox.create(envs={"REGION": "north"}, timeout=1800) as sandbox:
        yield sandbox
