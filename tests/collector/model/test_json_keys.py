"""No field is left without a key, and a key does not depend on its field's name."""

import inspect
import json
from types import SimpleNamespace

import pytest

from factory_collector.discover.folder import PartState
from factory_collector.model import json_keys as keys
from factory_collector.model.glidein import Evidence, FoldedMessage, Glidein, History, JobIncident, NodeRun, Rule


@pytest.mark.parametrize(
    ("kind", "its_keys"),
    [
        (NodeRun, keys.STORED_RUN),
        (Glidein, keys.GLIDEIN | {"nodes": "nodes", "site_name": "indexed_site"}),
        (History, keys.STORED_HISTORY),
        (Evidence, keys.EVIDENCE),
        (FoldedMessage, keys.MESSAGE),
        (JobIncident, keys.INCIDENT),
        (Rule, keys.RULE),
        (PartState, keys.PART_STATE),
    ],
)
def test_each_field_of_a_stored_value_has_a_key(kind, its_keys):
    only_in_the_table_of_ids = {"aliases", "user_jobs"}
    assert set(inspect.signature(kind).parameters) - only_in_the_table_of_ids == set(its_keys.values())


def test_a_renamed_field_keeps_its_key_and_its_place():
    renamed, item = keys._keys("line text=words"), SimpleNamespace(words="disk full", line=7)
    assert keys.to_document(item, renamed) == {"line": 7, "text": "disk full"}
    assert keys.to_list(item, renamed) == [7, "disk full"]
    assert keys.from_list([7, "disk full"], renamed) == vars(item)


def test_any_text_can_be_stored():
    assert json.loads(keys.compact_json(["\udcff", "é"])) == ["\udcff", "é"]
