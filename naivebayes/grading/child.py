"""The only code that imports a submission. It runs in its own process, and is given no test label.

`python child.py REQUEST_JSON` starts in a directory that holds spam/, ham/ and inbox/, and writes
reply.json there. The request's action is "predict", "dump" (train and pickle) or "load" (unpickle
and predict). This script imports nothing from the package, so it starts quickly.
"""

import annotationlib
import importlib.machinery
import importlib.util
import inspect
import json
import os
import pickle
import random
import re
import signal
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, Final, Self

MAX_MEMORY_BYTES: Final = 2**32
MAX_FILE_BYTES: Final = 2**30
MAX_TEXT_LENGTH: Final = 500
MAX_FRAMES: Final = 4


class SortedScandir:
    """`os.scandir` in order of name. The file system's own order differs between runs."""

    scandir = staticmethod(os.scandir)

    def __init__(self, path: Any = ".") -> None:
        with self.scandir(path) as entries:
            self.entries = iter(sorted(entries, key=lambda entry: entry.name))

    def __iter__(self) -> Iterator[os.DirEntry[str]]:
        return self

    def __next__(self) -> os.DirEntry[str]:
        return next(self.entries)

    def __enter__(self) -> Self:
        return self

    def close(self, *_: object) -> None:
        pass

    __exit__ = close


def configure_process(timeout: float) -> None:
    """Make the run deterministic, and limit what it can take from other students' runs."""
    random.seed(0)
    listdir = os.listdir
    vars(os).update(scandir=SortedScandir, listdir=lambda path=".": sorted(listdir(path)))
    if sys.platform == "linux":
        signal.alarm(min(int(timeout) + 10, 2**30))  # in case the grader itself is killed
        resource = importlib.import_module("resource")  # Windows has no such module
        limits = {resource.RLIMIT_DATA: MAX_MEMORY_BYTES, resource.RLIMIT_FSIZE: MAX_FILE_BYTES}
        for kind, limit in limits.items():
            if not 0 <= resource.getrlimit(kind)[0] <= limit:
                resource.setrlimit(kind, (limit, limit))


def import_submission(path: Path, root: Path) -> ModuleType:
    """Import the file as its author would: beside its helper modules, and within its package."""
    is_importable = path.stem.isidentifier() and path.stem not in sys.stdlib_module_names
    name, directory = path.stem if is_importable else "submission", path.parent
    while directory != root and (directory / "__init__.py").is_file():
        name, directory = f"{directory.name.replace('.', '_')}.{name}", directory.parent
    sys.path[:0] = [str(path.parent), str(directory)]
    for helper in path.parent.glob("*.py"):  # a student's tokenize.py replaces the standard one
        sys.modules.pop(helper.stem, None)
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.machinery.ModuleSpec(name, loader, origin=str(path))
    spec.has_location = True
    module = sys.modules[name] = importlib.util.module_from_spec(spec)  # where pickle looks for it
    loader.exec_module(module)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(0)
    return module


def find_interface(module: ModuleType, interfaces: dict[str, str]) -> tuple[Any, str]:
    for class_name, method_name in interfaces.items():
        if hasattr(getattr(module, class_name, None), method_name):
            return getattr(module, class_name), method_name
    expected = " or ".join(f"{name} with a method {method}" for name, method in interfaces.items())
    raise AttributeError(f"the file defines no class {expected}")


def train_classifier(constructor: Any, directory: Path, smoothing: float) -> Any:
    """Pass `smoothing` only to a constructor that requires a third argument."""
    arguments: list[object] = [str(directory / "spam"), str(directory / "ham")]
    signature = inspect.signature(constructor, annotation_format=annotationlib.Format.STRING)
    try:
        signature.bind(*arguments)
    except TypeError:
        arguments.append(smoothing)
    return constructor(*arguments)


def normalize_text(text: str, *directories: Path) -> str:
    """Remove temporary paths and memory addresses, which differ between runs, and truncate."""
    for directory in directories:
        text = text.replace(f"{directory}{os.sep}", "").replace(str(directory), ".")
    return re.sub(r"\bat 0x[0-9a-fA-F]+", "at 0x...", text)[:MAX_TEXT_LENGTH].rstrip()


def describe_error(error: BaseException, stage: str, root: Path, directory: Path) -> dict[str, str]:
    """Format the student's own frames. Errors of one type from one line have the same key."""
    frames = [
        (path, number, frame.f_code.co_name)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if (path := Path(frame.f_code.co_filename)).is_relative_to(root) and path.is_file()
        if str(path) != __file__
    ]
    parts = []
    for path, number, function in frames[-MAX_FRAMES:]:
        # Not through linecache, which imports a module that a student's helper may have replaced.
        line = "".join(path.read_text(errors="replace").split("\n")[number - 1 : number]).strip()
        parts.append(f'File "{path}", line {number}, in {function}\n    {line}')
    parts.append("".join(traceback.format_exception_only(error)))
    parts = [normalize_text(part, root, directory) for part in parts]
    key = f"{parts[-2]} {type(error).__name__}" if frames else parts[-1]
    return {"stage": stage, "key": key, "text": "\n".join(parts)}


def handle_request(request: dict[str, Any], directory: Path) -> dict[str, Any]:
    root, pickle_path = Path(request["root"]), directory / "classifier.pickle"
    paths = sorted(directory.glob("inbox/*"))
    stage = "import"
    try:
        module = import_submission(Path(request["path"]), root)
        constructor, method_name = find_interface(module, request["interfaces"])
        stage = "train"
        if request["action"] == "load":
            classifier = pickle.loads(pickle_path.read_bytes())
        else:
            classifier = train_classifier(constructor, directory, request["smoothing"])
        if request["action"] == "dump":
            pickle_path.write_bytes(pickle.dumps(classifier))
    except BaseException as error:
        return {"predictions": [], "error": describe_error(error, stage, root, directory)}

    reply: dict[str, Any] = {"predictions": []}
    for path in paths:
        try:
            value = getattr(classifier, method_name)(str(path))
            reply["predictions"].append(bool(value))
            if type(value).__name__ != "bool":  # by name, to accept NumPy's bool too
                reply["wrong_type"] = type(value).__name__
        except BaseException as error:  # SystemExit too: it costs only this message
            reply["predictions"].append(None)
            if "error" not in reply:
                reply["error"] = describe_error(error, "predict", root, directory)
    return reply


def main() -> None:
    directory = Path.cwd()
    request = json.loads(sys.argv.pop())
    configure_process(request["timeout"])
    reply = handle_request(request, directory)
    (directory / "reply.json").write_text(json.dumps(reply), encoding="utf-8")
    os._exit(0)  # without waiting for threads that the submission left running


if __name__ == "__main__":
    main()
