"""The variations of the model that courses ask for. Each is derived from the same stored counts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final, Literal

from naivebayes.bayes import NaiveBayes, validate_parameters
from naivebayes.bernoulli import BernoulliNaiveBayes, BinaryNaiveBayes
from naivebayes.errors import UsageError
from naivebayes.selection import select_vocabulary
lazy from naivebayes.mail import normalize_labels

EVENT_MODELS: Final = ("multinomial", "binary", "bernoulli")


@dataclass(frozen=True, kw_only=True)
class Variant:
    event_model: Literal["multinomial", "binary", "bernoulli"] = "multinomial"
    unknown: Literal["smooth", "ignore"] = "smooth"
    prior: Mapping[str, float] | None = None  # None is each label's share of the messages
    min_count: int = 1
    max_features: int | None = None

    @property
    def is_binary(self) -> bool:
        return self.event_model != "multinomial"

    def derive_classifier(self, stored: NaiveBayes, is_pruned: bool) -> NaiveBayes:
        """A model of this variant that reads the counts of `stored`, and changes none of them."""
        is_selected = self.min_count > 1 or self.max_features is not None
        # As UNKNOWN, every dropped token would count towards the label with the least text.
        unknown = "ignore" if is_selected or is_pruned else self.unknown
        if self.event_model == "bernoulli":
            model: NaiveBayes = BernoulliNaiveBayes(stored.m, prior=self.prior)
        else:
            model_class = BinaryNaiveBayes if self.is_binary else NaiveBayes
            model = model_class(stored.m, unknown=unknown, prior=self.prior)
        model.messages, model.counts, model.totals = stored.messages, stored.counts, stored.totals
        if is_selected:
            vocabulary = select_vocabulary(model, self.min_count, self.max_features)
            model.counts = {
                label: Counter({token: counts[token] for token in vocabulary & counts.keys()})
                for label, counts in stored.counts.items()
            }
            model.totals = Counter({label: model.counts[label].total() for label in model.counts})
        return model

    def __post_init__(self) -> None:
        if self.event_model not in EVENT_MODELS:
            raise UsageError(f"event_model must be one of {EVENT_MODELS}, got {self.event_model!r}")
        for name in "min_count", "max_features":
            value = getattr(self, name)
            if (name, value) != ("max_features", None):
                if not hasattr(value, "__index__") or value < 1:
                    raise UsageError(f"{name} must be a whole number above zero, got {value!r}")
                object.__setattr__(self, name, int(value))  # JSON has no NumPy integers
        validate_parameters(1, self.unknown, self.prior)
        if self.prior is not None:
            labels, values = normalize_labels(list(self.prior)), map(float, self.prior.values())
            object.__setattr__(self, "prior", frozendict(zip(labels, values, strict=True)))
