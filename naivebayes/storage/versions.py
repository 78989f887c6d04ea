"""The recipe and the format that a model file declares, and bringing a file up to date."""

import sqlite3
from dataclasses import asdict, replace
from typing import Any, Final

from naivebayes.errors import ModelError
from naivebayes.features import DEFAULT
from naivebayes.recipes import CLASSIC, RECIPE_NAMES, PartTokenizer, Recipe, make_classic_recipe
from naivebayes.storage import schema
from naivebayes.storage.files import validate_tables
from naivebayes.storage.records import InvalidRowsError
from naivebayes.storage.schema import read_pragma
from naivebayes.tokenizer import Tokenizer, tokenize, words
lazy from naivebayes.storage import format1

# A file holds no code, so of all tokenizer functions it can name only these.
TOKENIZER_FUNCTIONS: Final[dict[str, Any]] = {
    "str.split": str.split,
    "tokenize": tokenize,
    "words": words,
}


def upgrade_database(db: sqlite3.Connection, recipe: Recipe, file_name: str) -> None:
    """Initialize an empty database, migrate an older one, or check a current one's recipe."""
    version = read_pragma(db, "user_version")
    if version:
        read_recipe(db, recipe, file_name)  # another process may have replaced the model
    if version == schema.FORMAT_VERSION:
        return
    if version == 0:
        schema.create_tables(db)
        schema.write_random_state(db, "model_id")
    else:
        format1.migrate_database(db, recipe)
    schema.write_state(db, "recipe", describe_recipe(recipe))
    schema.write_random_state(db, "revision")


def describe_recipe(recipe: Recipe) -> dict[str, Any]:
    voters = [voter.name for voter in recipe.voters]
    description = {"name": recipe.name, "version": recipe.version, "m": recipe.m, "voters": voters}
    if recipe.variant:
        prior = recipe.variant.prior and dict(recipe.variant.prior)
        description["variant"] = asdict(recipe.variant) | {"prior": prior}
    parts = [voter.tokens for voter in recipe.voters if isinstance(voter.tokens, PartTokenizer)]
    if [each.part for each in parts] == voters:
        tokenizer = parts[0].tokenizer
        names = [name for name, function in TOKENIZER_FUNCTIONS.items() if function == tokenizer]
        stored = asdict(tokenizer) if type(tokenizer) is Tokenizer else min(names, default=None)
        # Release 0.2.0 reads "tokenizer" alone, and must refuse what it would misread.
        key = "variant_tokenizer" if recipe.variant or names else "tokenizer"
        if build_recipe(description | {key: stored}) == recipe:
            return description | {key: stored}
    return description


def build_recipe(description: dict[str, Any]) -> Recipe | None:
    """None if the description is incomplete, because the recipe has a user's function."""
    if description["name"] in RECIPE_NAMES:
        return CLASSIC if description["name"] == "classic" else DEFAULT
    if not (stored := description.get("tokenizer") or description.get("variant_tokenizer")):
        return None
    recipe = make_classic_recipe(
        description["name"],
        m=description["m"],
        tokenizer=TOKENIZER_FUNCTIONS[stored] if isinstance(stored, str) else Tokenizer(**stored),
        voters=description["voters"],
        **description.get("variant", {}),
    )
    return replace(recipe, version=description["version"])


def read_recipe(db: sqlite3.Connection, given: Recipe | None, file_name: str) -> Recipe:
    """The recipe of a model file, which must match `given` if there is one."""
    if read_pragma(db, "user_version") == schema.FORMAT_VERSION:
        validate_tables(db)
        description = schema.read_state(db, "recipe")
    else:
        description = format1.read_description(db)
    if not isinstance(description, dict) or {"name", "version", "m", "voters"} - description.keys():
        raise InvalidRowsError("it does not name its recipe")
    stored = build_recipe(description)
    origin = f"{file_name!r} was made with the recipe {description['name']!r}"
    recipe = given or stored
    if recipe is None:
        raise ModelError(f"{origin}, which is not built in: use Predictor.load(path, recipe=yours)")
    if recipe.name != description["name"]:
        raise ModelError(f"{origin}, not {recipe.name!r}: use that recipe, or start a new model")
    actual = describe_recipe(recipe)
    if recipe != (stored or recipe) or any(
        actual.get(key) != description.get(key) for key in ("version", "m", "voters", "variant")
    ):
        raise ModelError(
            f"{origin} in another version ({description['version']}) or with other settings: "
            "use that recipe, or start a new model"
        )
    return recipe
