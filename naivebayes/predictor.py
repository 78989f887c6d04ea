"""The public API, which joins the other four files.

To learn, `Recipe.extract_tokens` turns each message into tokens, and `Recipe.train_classifiers`
counts them. The `TrainingSet` keeps those counts, and a record of each message, so that it can be
forgotten again. To classify, the recipe's scorer votes on a message's tokens.
"""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Self

from naivebayes.bayes import NaiveBayes
from naivebayes.errors import UsageError
from naivebayes.recipes import CLASSIC, RECIPE_NAMES, Recipe
from naivebayes.storage.training_set import TrainingSet
from naivebayes.voting import SPAM, Verdict, Vote, select_vote, validate_cost, validate_labels
lazy from naivebayes import classification, inputs, inspection
lazy from naivebayes.explanation import Explanation, explain_readings
lazy from naivebayes.features import DEFAULT
lazy from naivebayes.inputs import Examples, Messages
lazy from naivebayes.mail import Message, MessageLike, Source, as_message, read_labelled
lazy from naivebayes.parallel import Workers
lazy from naivebayes.storage import learning, maintenance, saving
lazy from naivebayes.storage.files import ModelPath, resolve_path


class Predictor:
    """Learns from labelled mail, and classifies new mail. Threads may share one.

    `Predictor(spam_folder, ham_folder)` trains at once, and `Predictor()` starts empty. With a
    `false_positive_cost` of 9, losing one real mail is as bad as seeing nine spams. Work stays in
    this process unless a method is given an `executor`, or a number of processes in its place.
    """

    def __init__(
        self,
        spam_folder: Source | None = None,
        ham_folder: Source | None = None,
        *,
        recipe: str | Recipe = "default",
        false_positive_cost: float = 1.0,
        executor: Workers = None,
    ) -> None:
        self.model = TrainingSet(_resolve_recipe(recipe))
        self.false_positive_cost = validate_cost(false_positive_cost)
        sources = [] if spam_folder is None else [read_labelled(spam_folder, SPAM)]
        if ham_folder is not None:
            spam_paths = [spam_folder] if isinstance(spam_folder, str | os.PathLike) else []
            sources.append(read_labelled(ham_folder, "ham", exclude=spam_paths))
        if sources:
            self.learn_many(chain(*sources), executor=executor)

    @classmethod
    def from_corpus(
        cls,
        corpus: Source | Examples,
        *,
        recipe: str | Recipe = "default",
        false_positive_cost: float = 1.0,
        executor: Workers = None,
        label_column: str | None = None,
        text_column: str | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Train on (message, label) pairs, or on the path of labelled mail or of a table."""
        predictor = cls(recipe=recipe, false_positive_cost=false_positive_cost)
        examples = inputs.read_examples(
            corpus, label_column=label_column, text_column=text_column, encoding=encoding
        )
        predictor.learn_many(examples, executor=executor)
        return predictor

    @classmethod
    def from_texts(cls, texts: Iterable[str], labels: Iterable[object], **options: Any) -> Self:
        """Train on message bodies in a list, array or Series. `options` are `from_corpus`'s."""
        return cls.from_corpus(inputs.pair_texts(texts, labels), **options)

    # Classifying

    def predict(self, filename: MessageLike) -> bool:
        """Is this message spam?"""
        verdict = self.classify(filename)
        validate_labels(verdict.probabilities, spam_required_by="`predict`")
        return verdict.label == SPAM

    def classify(self, message: MessageLike) -> Verdict:
        source = os.fspath(message) if isinstance(message, str | os.PathLike) else None
        return self.compute_vote(as_message(message)).make_verdict(source)

    def compute_vote(self, message: Message) -> Vote:
        """The log scores from which `classify` makes its verdict."""
        readings = self.model.recipe.extract_readings(message)
        with self.model.snapshot():
            scorer = self.model.get_scorer(*readings)
            vote, _ = select_vote(scorer, readings, self.false_positive_cost)
        return vote

    def classify_many(self, source: Messages, *, executor: Workers = None) -> Iterator[Verdict]:
        """A verdict for each message of a source or a list, lazily and in order."""
        validate_labels(self.model.messages)
        items, may_skip = inputs.read_items(source), inputs.is_source(source)
        cost = self.false_positive_cost
        return classification.classify_items(self.model, cost, items, executor, may_skip)

    def classify_texts(self, texts: Iterable[str], *, executor: Workers = None) -> list[Verdict]:
        return list(self.classify_many(inputs.convert_texts(texts), executor=executor))

    def explain(self, message: MessageLike) -> Explanation:
        readings = self.model.recipe.extract_readings(as_message(message))
        with self.model.snapshot():
            scorer = self.model.get_scorer(*readings)
            return explain_readings(scorer, readings, self.false_positive_cost)

    # Inspecting

    def get_classifier(self, voter: str = "body") -> NaiveBayes:
        """A copy of one voter's trained model, with its counts and probabilities."""
        return inspection.copy_classifier(self.model, voter)

    def get_token_statistics(self, word: str) -> dict[str, inspection.TokenStatistics]:
        """By voter, the token that it makes of `word`, with its counts and P(token | label)."""
        return inspection.compute_token_statistics(self.model, word)

    def telling_tokens(self, count: int = 10) -> dict[str, list[str]]:
        """For each label, the tokens of the body that point to it most."""
        return inspection.find_telling_tokens(self.model, count)

    def summarize_model(self, token_count: int = 5) -> inspection.ModelSummary:
        return inspection.summarize_model(self.model, token_count)

    # Learning

    def learn(self, message: MessageLike, label: object) -> learning.Changes:
        """A message counts once. If it was learned under another label, it moves."""
        return self.learn_many([(as_message(message), label)])

    def learn_many(self, examples: Examples, *, executor: Workers = None) -> learning.Changes:
        """Learn (message, label) pairs. A message given under two labels is left out."""
        converted = inputs.convert_examples(examples, self.model.messages)
        return learning.learn_examples(self.model, converted, executor)

    def forget(self, message: MessageLike) -> bool:
        """Remove a message from the model. False if it had not been learned."""
        return any(self.forget_many([as_message(message)]))

    def forget_many(self, source: Messages, *, executor: Workers = None) -> list[bool]:
        return maintenance.forget_messages(self.model, inputs.read_items(source), executor)

    def merge(self, *others: Predictor) -> learning.Changes:
        """Add the messages that other predictors have learned and this one has not."""
        return maintenance.merge_models(self.model, [other.model for other in others])

    def prune(self, min_count: int | None = None, *, older_than: float | None = None) -> None:
        """Drop tokens seen fewer than `min_count` times, or mail learned `older_than` days ago.

        With neither argument, `min_count` is 2.
        """
        maintenance.prune_model(self.model, min_count, older_than)

    # Storing

    def save(self, path: ModelPath) -> None:
        """Write a model file. What others added to it since this model was loaded is kept."""
        saving.save_model(self.model, resolve_path(path))

    @classmethod
    def load(
        cls,
        path: ModelPath,
        recipe: str | Recipe | None = None,
        *,
        false_positive_cost: float = 1.0,
    ) -> Self:
        """Copy a model file into memory. If its recipe has your own functions, pass it again."""
        predictor = cls(false_positive_cost=false_positive_cost)
        given = _resolve_recipe(recipe) if recipe else None
        predictor.model = saving.load_model(resolve_path(path), given)
        return predictor

    @classmethod
    def open(
        cls,
        path: ModelPath,
        recipe: str | Recipe | None = None,
        *,
        create: bool = False,
        false_positive_cost: float = 1.0,
    ) -> Self:
        """Work on a model file in place: each change is written at once, as one transaction."""
        predictor = cls(false_positive_cost=false_positive_cost)
        given = _resolve_recipe(recipe) if recipe else None
        predictor.model = saving.open_model(resolve_path(path), given, create)
        return predictor

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": saving.pack_model(self.model)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, model=saving.unpack_model(*state["model"]))

    def __repr__(self) -> str:
        messages = dict(sorted(self.model.messages.items()))
        return f"<Predictor: {self.model.recipe.name} recipe, messages {messages}>"


def _resolve_recipe(recipe: str | Recipe) -> Recipe:
    if not isinstance(recipe, Recipe):
        if recipe not in RECIPE_NAMES:
            raise UsageError(f"recipe must be default or classic, or a Recipe, got {recipe!r}")
        return CLASSIC if recipe == "classic" else DEFAULT
    if recipe.name in RECIPE_NAMES and recipe != _resolve_recipe(recipe.name):
        raise UsageError(f"the recipe name {recipe.name!r} is reserved: choose another name")
    return recipe
