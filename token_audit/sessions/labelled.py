"""Put the labels of a file's path, and of --label, on its records."""

from functools import cache

from token_audit.model.labels import Labels, joined_labels
from token_audit.model.records import Records, Setup


def labelled(records: Records, labels: Labels) -> Records:
    """They replace the records' own labels of the same names."""
    if not labels:
        return records

    @cache
    def relabel(setup: Setup) -> Setup:
        return setup._replace(labels=joined_labels(labels, setup.labels))

    return records._replace(
        requests=[one._replace(setup=relabel(one.setup)) for one in records.requests],
        results=[one._replace(setup=relabel(one.setup)) for one in records.results],
        events=[
            one._replace(labels=joined_labels(labels, one.labels))
            for one in records.events
        ],
    )
