import pytest
from hypothesis import given
from hypothesis import strategies as st

from naivebayes.weighted.logistic import Example, fit_softmax

INITIAL_WEIGHTS = [0.2, 0.0, -0.1]


@st.composite
def problems(draw):
    label_count = draw(st.integers(2, 5))
    row = st.tuples(*[st.floats(-30, 30)] * len(INITIAL_WEIGHTS))
    example = st.builds(Example, st.tuples(*[row] * label_count), st.integers(0, label_count - 1))
    offsets = st.tuples(*[st.floats(-3, 3)] * label_count)
    return draw(st.lists(example, max_size=20)), draw(offsets)


@given(problems(), st.floats(1, 100))
def test_the_fit_reaches_the_minimum_that_scipy_finds(problem, l2_penalty):
    numpy = pytest.importorskip("numpy")
    optimize = pytest.importorskip("scipy.optimize")
    examples, offsets = problem
    initial = numpy.array([*INITIAL_WEIGHTS, *[0.0] * len(offsets)])
    penalties = numpy.array([l2_penalty] * 3 + [0.3] * len(offsets))

    def compute_loss(parameters):
        loss = penalties @ (parameters - initial) ** 2 / 2
        for rows, label in examples:
            scores = numpy.array(rows) @ parameters[:3] + parameters[3:] + offsets
            loss += numpy.logaddexp.reduce(scores) - scores[label]
        return loss

    weights, biases = fit_softmax(examples, offsets, INITIAL_WEIGHTS, [l2_penalty] * 3, 0.3)
    expected = optimize.minimize(compute_loss, initial).fun
    assert compute_loss(numpy.array([*weights, *biases])) <= expected + 0.1


def test_the_biases_recover_the_label_frequencies_when_the_inputs_say_nothing():
    examples = [Example([[0.0]] * 3, label) for label in [0] * 100 + [1] * 200 + [2] * 400]
    _, biases = fit_softmax(examples, [0.0] * 3, [0.0], [1.0], bias_l2_penalty=0.01)
    assert biases == pytest.approx([-0.693, 0, 0.693], abs=0.02)
