"""The only code that imports a submission. It runs in its own process, and is given no test label.

`python child.py REQUEST_JSON` writes two files in its working directory: stage.txt as it proceeds,
and reply.json at the end. The request's action is "predict", "dump" (train and pickle), "load"
(unpickle and predict), "collect" (list the instructor's tests) or "test" (run one of them).
This script imports nothing from the package, so it starts quickly.
"""

import annotationlib
import ast
import importlib.machinery
import importlib.util
import inspect
import itertools
import json
import os
import pickle
import random
import re
import signal
import sys
import traceback
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType
from typing import Any, Final

MAX_FILE_BYTES: Final = 2**30
MAX_TEXT_LENGTH: Final = 500
MAX_FRAMES: Final = 4
MAX_CELL_ERRORS: Final = 4
# IPython's syntax: %magic, !shell, name = !shell, ?help and help?
MAGIC_LINE: Final = re.compile(r"([ \t]*)(?:(?:[\w, ]+= *)?[%!?].*|[\w.]+\?\??\s*)")


class SortedEntries(itertools.chain[Any], AbstractContextManager[Any]):
    """An iterator with the methods of what `os.scandir` returns."""

    def close(self, *_: object) -> None:
        pass

    __exit__ = close


def configure_process(timeout: float, memory_limit: float) -> None:
    """Make the run deterministic, and limit what it can take from other students' runs."""
    random.seed(0)
    listdir, scandir = os.listdir, os.scandir  # the file system's own order differs between runs
    vars(os).update(
        listdir=lambda path=".": sorted(listdir(path)),
        scandir=lambda path=".": SortedEntries(sorted(scandir(path), key=lambda e: e.name)),
    )
    if sys.platform == "linux":
        signal.alarm(min(int(timeout) + 10, 2**30))  # in case the grader itself is killed
        resource = importlib.import_module("resource")  # Windows has no such module
        memory_bytes = min(int(memory_limit * 10**6), sys.maxsize)
        limits = {resource.RLIMIT_DATA: memory_bytes, resource.RLIMIT_FSIZE: MAX_FILE_BYTES}
        for kind, limit in limits.items():
            if not 0 <= resource.getrlimit(kind)[0] <= limit:
                resource.setrlimit(kind, (limit, limit))


def split_statements(lines: list[str]) -> list[ast.Module | str]:
    """Parse a cell without its magics. If it is invalid, return its text, which fails to run."""
    while True:
        try:
            return [ast.Module([node], []) for node in ast.parse("\n".join(lines)).body]
        except SyntaxError as error:
            # Only a line that the parser rejects is a magic: "% n" may continue an expression.
            if not error.lineno or not (match := MAGIC_LINE.fullmatch(lines[error.lineno - 1])):
                return ["\n".join(lines)]
            lines[error.lineno - 1] = f"{match[1]}pass"


class Child:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.directory, self.root = Path.cwd(), Path(request["root"])
        self.reply: dict[str, Any] = {"values": [], "error": ""}
        self.cell_errors: list[str] = []

    def set_stage(self, stage: str) -> None:
        (self.directory / "stage.txt").write_text(stage)

    def import_file(self, name: str, path: Path) -> ModuleType:
        loader: Any = importlib.machinery.SourceFileLoader(name, str(path))
        spec: Any = importlib.util.spec_from_file_location(name, path, loader=loader)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)  # pickle looks there
        if path.suffix.lower() == ".ipynb":
            self.run_notebook(path, module)
        else:
            loader.exec_module(module)
        return module

    def run_notebook(self, path: Path, module: ModuleType) -> None:
        """Continue after an error, as most notebooks also read files on their author's machine."""
        line_count = 0
        for cell in path.read_text().split("\f"):
            for source in split_statements([""] * line_count + cell.split("\n")):
                try:
                    exec(compile(source, path, "exec"), vars(module))
                except BaseException as error:
                    self.cell_errors.append("\n".join(self.format_error(error)[-2:]))
            line_count += cell.count("\n")

    def import_submission(self) -> ModuleType:
        """Import the file as its author would: beside its helper modules, and in its package."""
        self.set_stage("import")
        path, working_directory = self.root / self.request["module"], Path.cwd()
        is_importable = path.stem.isidentifier() and path.stem not in sys.stdlib_module_names
        name, directory = path.stem if is_importable else "submission", path.parent
        while directory != self.root and (directory / "__init__.py").is_file():
            name, directory = f"{directory.name.replace('.', '_')}.{name}", directory.parent
        sys.path[:0] = [str(path.parent), str(directory)]
        for helper in path.parent.glob("*.py"):  # a student's tokenize.py replaces the standard one
            sys.modules.pop(helper.stem, None)
        module = self.import_file(name, path)
        os.chdir(working_directory)  # the module may have changed it, and "spam" is relative
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(0)
        self.set_stage("run")
        return module

    def load_adapter(self) -> tuple[Any, Any]:
        """Return the instructor's functions that train and predict, or else the default ones."""
        if not self.request["adapter"]:
            return self.train_classifier, lambda model, path: getattr(model, self.method_name)(path)
        sys.path.append(str(Path(self.request["adapter"]).parent))
        adapter = self.import_file("_adapter", Path(self.request["adapter"]))
        return adapter.train_classifier, adapter.is_spam

    def find_class(self, module: ModuleType) -> Any:
        interfaces = self.request["interfaces"].items()
        for class_name, method_name in interfaces:
            if hasattr(getattr(module, class_name, None), method_name):
                self.reply["class"], self.method_name = class_name, method_name
                return getattr(module, class_name)
        self.set_stage("interface")
        expected = " or ".join(f"{name} with a method {method}" for name, method in interfaces)
        raise AttributeError(f"the file defines no class {expected}")

    def train_classifier(self, constructor: Any, *arguments: object) -> Any:
        """Pass the smoothing only to a constructor that requires a third argument."""
        signature = inspect.signature(constructor, annotation_format=annotationlib.Format.STRING)
        try:
            signature.bind(*arguments)
        except TypeError:
            arguments = (*arguments, self.request["smoothing"])
        return constructor(*arguments)

    def handle_request(self) -> None:
        action, pickle_path = self.request["action"], Path(self.request["pickle"])
        train_classifier, is_spam = self.load_adapter()
        if action in ("collect", "test"):
            if self.request["tests"]:
                self.import_file("_plugin", Path(__file__).with_name("plugin.py")).run_pytest(self)
            return
        paths, module = sorted(self.directory.glob("inbox/*")), self.import_submission()
        subject = module if self.request["adapter"] else self.find_class(module)
        if action == "load":
            classifier = pickle.loads(pickle_path.read_bytes())
        else:
            classifier = train_classifier(subject, "spam", "ham")
        if action == "dump":
            pickle_path.write_bytes(pickle.dumps(classifier))
        for path in paths:
            try:
                value = is_spam(classifier, str(path))
                self.reply["values"].append(bool(value))
                if type(value).__name__ != "bool":  # by name, to accept NumPy's bool too
                    self.reply["type"] = type(value).__name__
            except BaseException as error:  # SystemExit too: it costs only this message
                self.reply["values"].append(None)
                self.record_error(error)

    def format_error(self, error: BaseException) -> list[str]:
        """Return the student's own frames, and then the exception."""
        parts = []
        for frame, number in traceback.walk_tb(error.__traceback__):
            if (path := Path(frame.f_code.co_filename)).is_relative_to(self.root) and path.exists():
                # Not through linecache, which imports a module that a student may have replaced.
                line = "".join(path.read_text(errors="replace").split("\n")[number - 1 : number])
                location = f'File "{path}", line {number}, in {frame.f_code.co_name}'
                parts.append(f"{location}\n    {line.strip()}")
        message = "".join(traceback.format_exception_only(error)).partition("  Full diff:")[0]
        return list(map(self.normalize_text, [*parts[-MAX_FRAMES:], message]))

    def normalize_text(self, text: str) -> str:
        """Remove temporary paths and memory addresses, which differ between runs, and truncate."""
        for directory in self.root, self.directory:
            text = text.replace(f"{directory}{os.sep}", "").replace(str(directory), ".")
        return re.sub(r"\bat 0x\w+", "at 0x...", text)[:MAX_TEXT_LENGTH].rstrip()

    def record_error(self, error: BaseException) -> None:
        """Keep the first error. Errors of one type from one line have the same key."""
        if not self.reply["error"]:
            *frames, message = self.format_error(error)
            notes = [f"Earlier in the notebook: {e}" for e in self.cell_errors[:MAX_CELL_ERRORS]]
            self.reply["error"] = "\n".join([*frames, message, *notes])
            self.reply["key"] = f"{frames[-1]} {type(error).__name__}" if frames else message


if __name__ == "__main__":
    child = Child(json.loads(sys.argv.pop()))
    configure_process(child.request["timeout"], child.request["memory_limit"])
    try:
        child.handle_request()
    except BaseException as error:
        child.record_error(error)
    (child.directory / "reply.json").write_text(json.dumps(child.reply))
    os._exit(0)  # without waiting for threads that the submission left running
