"""The pytest plugin through which `child` lists the instructor's tests, or runs one of them."""

import inspect
import os
from pathlib import Path
from typing import Any

import pytest


class Plugin:
    def __init__(self, child: Any) -> None:
        self.child = child

    @pytest.fixture(scope="session")
    def submission(self) -> Any:
        """The student's module."""

    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        # This also replaces an instructor's own fixture, which would give their solution to all.
        if fixturedef.argname == "submission":
            fixturedef.func = lambda *_, **__: self.child.import_submission()

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        tests = {item.nodeid.partition("::")[2]: item for item in items}
        if self.child.request["action"] == "test":
            items[:] = [tests[self.child.request["test"]]]
            return
        items.clear()
        for name, item in tests.items():
            if not item.get_closest_marker("skip"):
                marker = item.get_closest_marker("points", pytest.mark.points.mark)
                values = {"points": next(iter(marker.args), None), **marker.kwargs}
                hint = " ".join((inspect.getdoc(item.obj) or "").split())
                self.child.reply["values"].append([name, {"hint": hint, **values}])

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        """pytest calls this for an error during collection too."""
        if call.excinfo and call.when == "collect":
            self.child.record_error(call.excinfo.value.__cause__ or call.excinfo.value)

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo:
            self.child.record_error(call.excinfo.value)
        elif call.when == "call":
            self.child.reply["values"] = [True]


def run_pytest(child: Any) -> None:
    """Read no configuration but the conftest.py beside the tests, and load no other plugin."""
    path = Path(child.request["tests"])
    isolation = [f"--config-file={os.devnull}", "--disable-plugin-autoload", "-pno:cacheprovider"]
    directories = [f"--{name}={path.parent}" for name in ("rootdir", "confcutdir")]
    # -vv: a path or an address that pytest has abbreviated could not be removed from the feedback.
    options = ["-vv", "--capture=no", "--tb=no", "--color=no", "--basetemp=tmp", "-omarkers=points"]
    pytest.main([str(path), *isolation, *directories, *options], [Plugin(child)])
