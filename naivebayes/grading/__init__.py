"""The grading harness. docs/grading.md is the guide for instructors.

`submissions` finds each student's files. `checks` scores them against a `rubric`, by having
`runner` run the built-in `exercises` and the instructor's tests in a `child` process. `reports`
writes the grades.
"""
