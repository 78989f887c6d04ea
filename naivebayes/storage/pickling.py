"""A model <-> its form inside a pickled `Predictor`: the model file's bytes, and the recipe."""

import pickle

from naivebayes.errors import ModelError
from naivebayes.recipes import RECIPES, Recipe
from naivebayes.storage.recipes import describe_recipe
from naivebayes.storage.saving import serialize_model
from naivebayes.storage.store import ModelStore
from naivebayes.storage.training_set import TrainingSet


def pack_model(model: TrainingSet) -> tuple[bytes, Recipe | bytes | None]:
    recipe, data = model.recipe, serialize_model(model)
    if recipe.name in RECIPES or "tokenizer" in describe_recipe(recipe):
        return data, None  # the file describes it completely
    try:
        return data, pickle.dumps(recipe)  # nested, so that `unpack_model` can explain a failure
    except pickle.PicklingError:
        return data, recipe  # `copy.deepcopy` and cloudpickle can handle a lambda


def unpack_model(data: bytes, recipe: Recipe | bytes | None) -> TrainingSet:
    if not isinstance(recipe, bytes):
        return ModelStore.from_bytes(data, recipe)
    try:
        unpickled = pickle.loads(recipe)
    except (AttributeError, ImportError) as error:  # how pickle reports a missing function
        raise ModelError(
            f"the pickled recipe uses a function that cannot be found ({error}): define it "
            "before unpickling, or move it from the script into a module and pickle again"
        ) from error
    return ModelStore.from_bytes(data, unpickled)
