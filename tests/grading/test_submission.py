"""One test for each check of the rubric, on the file that --submission names."""

import pytest


def test_check(rubric_check, submission_grade):
    [result] = [result for result in submission_grade.results if result.check == rubric_check]
    if not result.passed:
        pytest.fail(f"{result.score:g} of {rubric_check.points:g}. {result.output}", pytrace=False)
