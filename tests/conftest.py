import hypothesis
import pytest

from support.command import Command
from support.hub import Hub
from support.samples import write_gguf

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail where a test would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"may not be skipped: {report.longrepr[2]}"
    return report


@pytest.fixture
def lw(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def hub():
    with Hub() as running:
        yield running


@pytest.fixture
def model(tmp_path):
    return write_gguf(tmp_path / "tiny.gguf")[0]
