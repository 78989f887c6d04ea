"""Multinomial logistic regression by Newton's method: how the weighted vote finds its weights.

An example has one row of inputs for each label. All labels share the weights, and each has a bias:

    score(label) = offset(label) + bias(label) + sum of weight * input(label)
    P(label) = exp(score) / sum of exp(score)

We want the parameters that make the true labels most probable, while they stay near their initial
values, which for the biases are zero:

    loss = sum of -log P(true label)  +  sum of l2_penalty / 2 * (parameter - initial value)²
"""

from collections.abc import Iterable, Sequence
from math import exp, log, sqrt, sumprod
from operator import add, mul, sub
from typing import Final, NamedTuple

type Vector = Sequence[float]

# The search ends when the next step is predicted to lower the loss by less than this.
TOLERANCE: Final = 1e-2

# A wrong label that is less probable than this adds too little to the gradient to be visited.
MIN_PROBABILITY: Final = 1e-4


class Example(NamedTuple):
    rows: Sequence[Vector]  # one for each label
    label: int  # the index of the true label


class Residual(NamedTuple):
    """The probability that an example gives to one wrong label."""

    probability: float
    difference: Vector  # the wrong label's row minus the true label's
    wrong_label: int
    true_label: int


def fit_softmax(
    examples: Iterable[Example],
    offsets: Vector,
    initial_weights: Vector,
    l2_penalties: Vector,
    bias_l2_penalty: float,
) -> tuple[Vector, Vector]:
    """The weights and the biases that minimize the loss. Every penalty must be above zero."""
    # Subtracting the true label's row from every row changes no probability.
    relative_examples = [
        Example([tuple(map(sub, row, rows[label], strict=True)) for row in rows], label)
        for rows, label in examples
    ]
    weight_count = len(initial_weights)
    initial = [*initial_weights, *[0.0] * len(offsets)]
    penalties = [*l2_penalties, *[bias_l2_penalty] * len(offsets)]

    def compute_loss(parameters: Vector) -> tuple[float, list[Residual]]:
        intercepts = list(map(add, offsets, parameters[weight_count:], strict=True))
        weights = parameters[:weight_count]
        log_loss, residuals = _compute_log_loss(relative_examples, weights, intercepts)
        squares = [distance**2 for distance in map(sub, parameters, initial, strict=True)]
        return log_loss + sumprod(penalties, squares) / 2, residuals

    parameters = initial
    loss, residuals = compute_loss(parameters)
    while True:
        gradient, hessian = _compute_derivatives(residuals, weight_count, len(offsets))
        for i, penalty in enumerate(penalties):
            gradient[i] += penalty * (parameters[i] - initial[i])
            hessian[i][i] += penalty
        step = _solve_cholesky(hessian, gradient)
        while sumprod(step, gradient) > TOLERANCE:
            trial = list(map(sub, parameters, step, strict=True))
            trial_loss, trial_residuals = compute_loss(trial)
            if trial_loss < loss:
                parameters, loss, residuals = trial, trial_loss, trial_residuals
                break
            step = [change / 2 for change in step]  # it overshot
        else:
            return parameters[:weight_count], parameters[weight_count:]


def _compute_log_loss(
    examples: Sequence[Example], weights: Vector, intercepts: Vector
) -> tuple[float, list[Residual]]:
    log_loss, residuals = 0.0, []
    for rows, label in examples:
        scores = [sumprod(row, weights) + intercepts[i] for i, row in enumerate(rows)]
        highest = max(scores)  # subtracted first, so that exp cannot overflow
        exponentials = [exp(score - highest) for score in scores]
        total = sum(exponentials)
        log_loss += log(total) + highest - scores[label]
        for wrong, value in enumerate(exponentials):
            if wrong != label and value > MIN_PROBABILITY * total:
                residuals.append(Residual(value / total, rows[wrong], wrong, label))
    return log_loss, residuals


def _compute_derivatives(
    residuals: Sequence[Residual], weight_count: int, label_count: int
) -> tuple[list[float], list[list[float]]]:
    """The log loss's gradient, and the lower triangle of its Hessian: weights first, then biases.

    gradient = sum of p * difference,    hessian = sum of p * (1 - p) * difference * differenceᵀ

    That Hessian is exact for two labels. For more it is an approximation, which costs some extra
    steps but leads to the same minimum. For the biases, the difference is +1 at the wrong label
    and -1 at the true one.
    """
    size = weight_count + label_count
    gradient, hessian = [0.0] * size, [[0.0] * (i + 1) for i in range(size)]
    probabilities = [residual.probability for residual in residuals]
    variances = [p * (1 - p) for p in probabilities]

    as_wrong: list[list[int]] = [
        [] for _ in range(label_count)
    ]  # label -> indexes into `residuals`
    as_true: list[list[int]] = [[] for _ in range(label_count)]
    for index, (probability, _, wrong_label, true_label) in enumerate(residuals):
        as_wrong[wrong_label].append(index)
        as_true[true_label].append(index)
        i, j = weight_count + wrong_label, weight_count + true_label
        gradient[i] += probability
        gradient[j] -= probability
        hessian[i][i] += variances[index]
        hessian[j][j] += variances[index]
        hessian[max(i, j)][min(i, j)] -= variances[index]

    columns = list(zip(*[residual.difference for residual in residuals], strict=True))
    for i, column in enumerate(columns):
        gradient[i] = sumprod(column, probabilities)
        scaled = list(map(mul, column, variances, strict=True))
        hessian[i] = [sumprod(scaled, other) for other in columns[: i + 1]]
        get_scaled = scaled.__getitem__
        for row, added, subtracted in zip(hessian[weight_count:], as_wrong, as_true, strict=True):
            row[i] = sum(map(get_scaled, added)) - sum(map(get_scaled, subtracted))
    return gradient, hessian


def _solve_cholesky(triangle: Sequence[Vector], target: Vector) -> Vector:
    """Solve A · x = target, given the lower triangle of A. It is factored as A = L · Lᵀ."""
    lower: list[list[float]] = []
    forward: list[float] = []  # solves L · forward = target
    for entries, value in zip(triangle, target, strict=True):
        row: list[float] = []
        for entry, above in zip(entries[:-1], lower, strict=True):
            row.append((entry - sumprod(row, above[:-1])) / above[-1])
        diagonal = sqrt(entries[-1] - sumprod(row, row))
        forward.append((value - sumprod(row, forward)) / diagonal)
        lower.append([*row, diagonal])
    solution: list[float] = []  # solves Lᵀ · solution = forward, from the last entry back
    for i in reversed(range(len(lower))):
        column = [below[i] for below in lower[i + 1 :]]
        solution.insert(0, (forward[i] - sumprod(column, solution)) / lower[i][i])
    return solution
