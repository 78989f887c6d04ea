"""Comparable views of a model."""

from dataclasses import replace

from naivebayes import NaiveBayes


def _describe_classifier(classifier):
    counts = {label: dict(counts) for label, counts in classifier.counts.items()}
    return counts, +classifier.totals, dict(classifier.messages), classifier.vocabulary_size


def get_counts(predictor):
    return [_describe_classifier(each) for each in predictor.model.get_classifiers().values()]


def recount_records(predictor):
    """What `get_counts` must give: the textbook model, trained on each record in turn."""
    classifiers = [NaiveBayes() for _ in predictor.model.recipe.voters]
    for record in predictor.model.get_records().values():
        for classifier, tokens in zip(classifiers, record.get_tokens(), strict=True):
            for _ in range(record.copies):
                classifier.learn(tokens, record.label)
    return list(map(_describe_classifier, classifiers))


def take_snapshot(predictor):
    """Counts, records without their times, and weights."""
    records = predictor.model.get_records()
    timeless = {identity: replace(record, learned_at=0) for identity, record in records.items()}
    return get_counts(predictor), timeless, predictor.model.get_state("weights", {})
