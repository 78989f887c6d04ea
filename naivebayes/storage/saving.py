"""Loading a model into memory, and saving it without losing what others changed meanwhile."""

import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from naivebayes.recipes import Recipe
from naivebayes.storage import schema
from naivebayes.storage.connection import (
    connect_database,
    open_transaction,
    read_pragma,
    translate_errors,
)
from naivebayes.storage.delta import Delta
from naivebayes.storage.records import Record
from naivebayes.storage.store import ModelStore, initialize_database
from naivebayes.storage.training_set import TrainingSet


@dataclass(frozen=True, slots=True)
class _Origin:
    """A file as it was when a model was loaded from it or saved to it. It keys a journal."""

    file: Path
    model_id: str | None  # changes when the model is replaced; None in format 1
    revision: str | None  # changes with every write


def load_model(file: Path, recipe: Recipe | None) -> TrainingSet:
    model = ModelStore.open_file(file, recipe)
    model.detach_file()
    model.journals[_Origin(file, model.get_state("model_id"), model.get_state("revision"))] = {}
    return model


def save_model(model: TrainingSet, file: Path) -> None:
    """Replace the file's model or, if that is this model with later changes, keep both."""
    if isinstance(model, ModelStore) and model.file == file:
        return
    with model.snapshot(), translate_errors(str(file)):
        origin = next(
            (o for o in model.journals if isinstance(o, _Origin) and o.file == file), None
        )
        with open_transaction(file, write=True) as db:
            current = _read_origin(db, file) if origin else None
            is_same_model = bool(origin and current and current.model_id == origin.model_id)
            is_outdated = is_same_model and current != origin
            if not is_outdated:
                _write_model(db, model)
                if current and is_same_model:  # so that other loaded copies still recognize it
                    schema.write_state(db, "model_id", current.model_id)
                saved = _read_origin(db, file)
        if is_outdated:
            _replay_changes(model, model.journals[origin], ModelStore(model.recipe, file))
            saved = origin  # which stays outdated, as `model` lacks the others' changes
        model.journals.pop(origin, None)
        model.journals[saved] = {}


def serialize_model(model: TrainingSet) -> bytes:
    """What the file would hold. A pickle carries this, so that there is one format to maintain."""
    with model.snapshot():
        if isinstance(model, ModelStore):
            return model.to_bytes()
        with closing(connect_database()) as db:
            db.execute("BEGIN")
            _write_model(db, model)
            db.execute("COMMIT")
            return db.serialize()


def _read_origin(db: sqlite3.Connection, file: Path) -> _Origin | None:
    match read_pragma(db, "user_version"):
        case 0:
            return None
        case 1:
            return _Origin(file, None, None)
        case _:
            return _Origin(
                file, schema.read_state(db, "model_id"), schema.read_state(db, "revision")
            )


def _write_model(db: sqlite3.Connection, model: TrainingSet) -> None:
    classifiers = model.get_ensemble().classifiers
    schema.drop_tables(db)
    initialize_database(db, model.recipe)
    for key, value in model.get_states().items():
        if key not in ("recipe", "model_id"):  # which were just written anew
            schema.write_state(db, key, value)
    schema.write_state(db, "revision", os.urandom(16).hex())
    voters = classifiers.values()
    schema.write_counts(db, classifiers, {k: [v.counts[k] for v in voters] for k in model.messages})
    schema.write_records(db, model.get_records())


def _replay_changes(
    model: TrainingSet, originals: dict[bytes, Record | None], store: ModelStore
) -> None:
    """A three-way merge of each record that `model` changed. In a conflict, `model` wins."""
    ours, delta = model.get_records(originals), Delta()
    with store.transaction():
        theirs = store.get_records(originals)
        for identity, original in originals.items():
            old, new = theirs.get(identity), ours.get(identity)
            if old and original and old.packed_tokens is None:
                old = replace(old, packed_tokens=original.packed_tokens)
            if original and new and original == replace(new, packed_tokens=original.packed_tokens):
                new = old and replace(old, packed_tokens=new.packed_tokens)  # we only pruned it
            if new != old and (original or new):
                delta.replace_record(identity, old, new)
        store.apply_delta(delta)
        for key in "has_legacy_records", "is_pruned":
            if model.get_state(key):
                store.set_state(key, True)
