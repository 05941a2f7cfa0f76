"""`all` and `not any` hold of nothing at all, and so can pass without checking anything."""


def every(values):
    values = list(values)
    assert values, "there is nothing to check"
    return all(values)


def none_of(values):
    return every(not value for value in values)
