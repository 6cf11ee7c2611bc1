"""One annotated scan of a data folder, by its name."""

from spine_label.annotations.examples import Example
from spine_label.cases import find_cases


def example_of(folder, name):
    return Example.load(next(case for case in find_cases(folder) if case.name == name))
