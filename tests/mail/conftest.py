import logging

import pytest


@pytest.fixture
def skipped(caplog):
    """Call it for the reasons of all that has been skipped so far."""
    caplog.set_level(logging.INFO, logger="naivebayes")
    return lambda: [record.skipped for record in caplog.records if hasattr(record, "skipped")]


@pytest.fixture
def tree(tmp_path):
    """Call it with {path: bytes} to write a directory."""

    def write_files(files, name="mail"):
        root = tmp_path / name
        root.mkdir(exist_ok=True)
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
        return root

    return write_files
