"""Compare label images whose numbers may differ."""

from mottle.metrics import class_accuracy


def assert_same_partition(labels, expected, share=1.0):
    """At least `share` of the pixels agree under the best one-to-one matching of labels."""
    assert class_accuracy(labels.astype(int) + 1, expected.astype(int) + 1) >= share
