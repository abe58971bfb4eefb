import os
from functools import cache
from pathlib import Path

import hypothesis
import pytest

# Tiny models are slower on several threads, and the workers that tests start inherit this.
os.environ["OMP_NUM_THREADS"] = "1"
# Or `hf` and `transformers serve` would call their makers at each start.
os.environ["HF_HUB_DISABLE_UPDATE_CHECK"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
for name in [
    name for name in os.environ if name.startswith(("PACKGATE_", "AWS_")) and name != "PACKGATE_TEST_DATA"
]:
    del os.environ[name]

pytest_plugins = ["in_process"]

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--cluster", action="store_true", help="Use PostgreSQL, Redis and S3, on loopback.")
    parser.addoption("--real", action="store_true", help="Run the guide and the demo on the real model.")
    parser.addoption("--kills", type=int, default=12, help="How many the fault run makes.")
    parser.addoption("--requests", type=int, default=12, help="How many Schemathesis sends to each route.")


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name == "cluster" and not config.getoption("cluster")) or None


def pytest_collection_modifyitems(config, items):
    """On the cluster, only the tests that use an installation run again."""
    if config.getoption("cluster"):
        items[:] = [item for item in items if "parts" in item.fixturenames]


@pytest.fixture(scope="session")
def parts(request):
    if not request.config.getoption("cluster"):
        yield {}
        return
    from parts import running

    with running() as found:
        yield found


@pytest.fixture(scope="session")
def fresh(parts):
    """The settings of an empty installation."""
    return lambda: {setting: part.fresh() for setting, part in parts.items()}


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("PACKGATE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"PACKGATE_TEST_DATA: no public data in {folder}"
        )
    return folder


@pytest.fixture(scope="session")
def import_root(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="session")
def knowing(import_root):
    """The folder of a tiny model that passes the given tasks."""
    import tiny

    @cache
    def built(knows, **options):
        return tiny.build(import_root / f"tiny{built.cache_info().currsize}", knows, **options)

    return lambda knows, **options: built(frozenset(knows), **options)
