import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample():
    return ROOT / "corpora" / "sample"


@pytest.fixture(scope="session")
def corpora(tmp_path_factory):
    """The public corpora, unpacked: corpora / "enron" / "train" / "spam", and so on."""
    unpack = ROOT.parent / "shared" / "corpora" / "unpack"
    if not unpack.exists():
        pytest.skip("the public corpora are not in ../shared/corpora")
    folder = tmp_path_factory.mktemp("corpora")
    subprocess.run(["sh", unpack, folder], check=True, capture_output=True)
    return folder


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    """The model that commands use, so that no test can touch the user's own."""
    monkeypatch.setenv("NAIVEBAYES_MODEL", str(tmp_path / "mail.model"))
    return tmp_path / "mail.model"


@pytest.fixture
def cli():
    """Runs a command in this process, and checks its exit code."""
    from click.testing import CliRunner

    from naivebayes.cli import main

    def run(*args, stdin=None, code=0):
        result = CliRunner().invoke(main, list(map(str, args)), stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def trained(cli, model, sample):
    cli("train", sample / "train")
    return model
