"""Opening, loading, saving and pickling a model. Saving never loses what others have changed."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
lazy import pickle

from naivebayes.errors import ModelError
from naivebayes.features import DEFAULT
from naivebayes.recipes import Recipe
from naivebayes.storage import schema
from naivebayes.storage.counts import write_counts
from naivebayes.storage.delta import Delta
from naivebayes.storage.files import (
    has_model,
    list_tables,
    open_transaction,
    translate_errors,
    validate_format,
)
from naivebayes.storage.records import Record
from naivebayes.storage.schema import connect_database, read_pragma
from naivebayes.storage.training_set import TrainingSet
from naivebayes.storage.versions import build_recipe, describe_recipe, read_recipe


@dataclass(frozen=True, slots=True)
class _Origin:
    """A file as it was when a model was loaded from it or saved to it. It keys a journal."""

    file: Path
    model_id: str | None = None  # changes when the model is replaced
    revision: str | None = None  # changes with every write


def open_model(file: Path, recipe: Recipe | None, create: bool = False) -> TrainingSet:
    """With `create`, a missing file is an empty model, and the first change creates it."""
    if has_model(file):
        with open_transaction(file, write=False) as db:
            if has_model(file):  # still, after an interrupted first run is rolled back
                return TrainingSet(read_recipe(db, recipe, str(file)), file)
    if not create:
        raise ModelError(f"there is no model at {str(file)!r}: train one first")
    return TrainingSet(recipe or DEFAULT, file)


def load_model(file: Path, recipe: Recipe | None) -> TrainingSet:
    recipe = open_model(file, recipe).recipe
    with open_transaction(file, write=False) as db:
        model = TrainingSet.copy_database(db, read_recipe(db, recipe, str(file)))
        model.journals[_read_origin(db, file)] = {}
    return model


def save_model(model: TrainingSet, file: Path) -> None:
    """Replace the file's model or, if that is this model with later changes, keep both."""
    if model.file == file:
        return
    with model.snapshot():
        origins = (key for key in model.journals if isinstance(key, _Origin) and key.file == file)
        origin = next(origins, None)
        with open_transaction(file, write=True) as db:
            is_shared = origin is not None and read_pragma(db, "user_version") > 0
            current = _read_origin(db, file) if is_shared else None
            if origin and current and current.model_id != origin.model_id:
                raise ModelError(
                    f"{str(file)!r} has been replaced by another model since this one was loaded "
                    "or saved: save to another path, or delete the file first"
                )
            is_outdated = current not in (None, origin)
            if not is_outdated:
                _write_model(db, model)
                if current:  # so that other loaded copies still recognize it
                    schema.write_state(db, "model_id", current.model_id)
            # An outdated origin stays so, as `model` lacks the others' changes.
            saved = origin if is_outdated else _read_origin(db, file)
        if is_outdated:
            _replay_changes(model, model.journals[origin], TrainingSet(model.recipe, file))
        model.journals.pop(origin, None)
        model.journals[saved] = {}


def _read_origin(db: sqlite3.Connection, file: Path) -> _Origin:
    if "state" not in list_tables(db):
        return _Origin(file)
    return _Origin(file, schema.read_state(db, "model_id"), schema.read_state(db, "revision"))


def _write_model(db: sqlite3.Connection, model: TrainingSet) -> None:
    for name in list_tables(db):
        db.execute(f'DROP TABLE "{name.replace('"', '""')}"')
    schema.create_tables(db)
    with model.snapshot() as source:
        for table in "state", "records", "totals", "counts":
            rows = source.execute(f"SELECT * FROM {table}")
            db.executemany(
                f"INSERT INTO {table} VALUES (?{', ?' * (len(rows.description) - 1)})", rows
            )
    _complete_copy(db, model)


def _complete_copy(db: sqlite3.Connection, model: TrainingSet) -> None:
    """Add what a file has, and the database of a model in memory may lack."""
    if not schema.has_count_rows(db):
        write_counts(db, model.get_classifiers(), None)
    schema.write_state(db, "recipe", describe_recipe(model.recipe))
    schema.write_random_state(db, "model_id")
    schema.write_random_state(db, "revision")


def _replay_changes(
    model: TrainingSet, originals: dict[bytes, Record | None], target: TrainingSet
) -> None:
    """A three-way merge of each record that `model` changed. In a conflict, `model` wins."""
    ours, delta = model.get_records(originals), Delta(model.recipe)
    with target.transaction():
        theirs = target.get_records(originals)
        for identity, original in originals.items():
            old, new = theirs.get(identity), ours.get(identity)
            if old and original and old.packed_tokens is None:
                old = replace(old, packed_tokens=original.packed_tokens)
            if original and new and original == replace(new, packed_tokens=original.packed_tokens):
                new = old and replace(old, packed_tokens=new.packed_tokens)  # we only pruned it
            if new != old and (original or new):
                delta.replace_record(identity, old, new)
        target.apply_delta(delta)
        if model.get_state("is_pruned"):
            target.set_state("is_pruned", True)


def pack_model(model: TrainingSet) -> tuple[bytes, Recipe | bytes | None]:
    """A pickle carries the bytes of a model file, so that there is one format to maintain."""
    with model.snapshot() as source, closing(connect_database()) as db:
        source.backup(db)
        _complete_copy(db, model)
        data, recipe = db.serialize(), model.recipe
    if build_recipe(describe_recipe(recipe)):
        return data, None  # the file describes it completely
    try:
        return data, pickle.dumps(recipe)  # nested, so that `unpack_model` can explain a failure
    except pickle.PicklingError:
        return data, recipe  # `copy.deepcopy` and cloudpickle can handle a lambda


def unpack_model(data: bytes, recipe: Recipe | bytes | None) -> TrainingSet:
    try:
        given = pickle.loads(recipe) if isinstance(recipe, bytes) else recipe
    except (AttributeError, ImportError) as error:  # how pickle reports a missing function
        raise ModelError(
            f"the pickled recipe uses a function that cannot be found ({error}): define it "
            "before unpickling, or move it from the script into a module and pickle again"
        ) from error
    name = "the pickled model"
    with translate_errors(name), closing(connect_database()) as db:
        db.deserialize(data)
        validate_format(db, name)
        return TrainingSet.copy_database(db, read_recipe(db, given, name))
