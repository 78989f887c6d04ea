"""Tests of the grading harness, and its two entry points in a clone. See docs/grading.md."""
