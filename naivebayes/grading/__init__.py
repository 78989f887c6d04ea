"""The grading harness. docs/grading.md is the guide for instructors.

`submissions` finds each student's files, `checks` scores them against a `rubric` by having `runner`
run `exercises` in a `child` process, and `reports` writes the grades.
"""
