import json

import numpy as np
import pytest

from sparring.core.errors import DamagedFileError, UsageError
from sparring.store.documents import read_json, write_json


def test_a_document_is_versioned_and_has_null_for_nan(tmp_path):
    path = tmp_path / "summary.json"
    write_json(path, "summary", {"steps": np.int64(3), "losses": np.array([np.nan, np.inf, 1])})
    expected = {"steps": 3, "losses": [None, None, 1.0]}
    assert json.loads(path.read_text()) == {"format_version": 1, **expected}
    assert read_json(path, "summary") == expected


@pytest.mark.parametrize(
    "text",
    ["", "[]", "3", "{}", '{"format_v', '{"format_version": "1"}', '{"format_version":1,"x":NaN}'],
)
def test_a_damaged_document_is_named(tmp_path, text):
    (tmp_path / "summary.json").write_text(text)
    with pytest.raises(DamagedFileError, match=r"summary\.json"):
        read_json(tmp_path / "summary.json", "summary")


def test_a_newer_document_is_refused(tmp_path):
    (tmp_path / "summary.json").write_text('{"format_version": 99}')
    with pytest.raises(UsageError, match="from a newer release"):
        read_json(tmp_path / "summary.json", "summary")
