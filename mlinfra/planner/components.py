"""Named components of a time or of memory, which the physics adds up one by one."""

from mlinfra.amounts import Amount

Components = dict[str, Amount]  # seconds or bytes, by the name that a `Breakdown` displays


def total(components: Components) -> Amount:
    """Add up the components."""
    return sum(components.values())


def repeated(count: Amount, components: Components) -> Components:
    """Return the components of doing the same work `count` times."""
    return {name: count * seconds for name, seconds in components.items()}


def combined(first: Components, second: Components) -> Components:
    """Return the components of two things together, such as one piece of work after another.

    >>> combined({"matmuls": 1, "attention": 2}, {"matmuls": 3, "routing": 4})
    {'matmuls': 4, 'attention': 2, 'routing': 4}
    """
    both = dict(first)
    for name, amount in second.items():
        both[name] = both[name] + amount if name in both else amount
    return both
