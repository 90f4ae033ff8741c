import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxtop.changes import json_text

JSON = st.recursive(
    st.none() | st.integers() | st.text('ab"\\{],é', max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('ab"}', max_size=2), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=60)
@given(
    st.dictionaries(st.text("ab}", max_size=2), JSON, max_size=4), JSON, st.sampled_from([None, 0, 2, "\t"])
)
def test_edits_to_the_text_are_edits_to_the_value(start, value, indent):
    text = json.dumps(start, indent=indent)
    added = json_text.put(text, ["new", 0], value)
    assert json.loads(added) == {**start, "new": [value]}
    assert json_text.delete(added, ["new"]) == text
    for key in start:
        assert json.loads(json_text.put(text, [key], value)) == {**start, key: value}
        assert json.loads(json_text.delete(text, [key])) == {k: v for k, v in start.items() if k != key}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"a":1}', '{"a":1,"new": ["é"]}'),
        ("{}", '{\n  "new": [\n    "é"\n  ]\n}'),
        ('{\n\t"a": 1\n}', '{\n\t"a": 1,\n\t"new": [\n\t\t"é"\n\t]\n}'),
        ('{\r\n "a": 1\r\n}', '{\r\n "a": 1,\r\n "new": [\r\n  "é"\r\n ]\r\n}'),
    ],
)
def test_a_new_value_follows_the_layout_of_the_file(before, after):
    assert json_text.put(before, ["new"], ["é"]) == after


def test_a_file_with_no_spaces_is_read():
    assert json_text.put('{"a":{"b":12},"c":[3]}', ["a", "b"], 4) == '{"a":{"b":4},"c":[3]}'


def test_of_two_equal_keys_the_last_is_edited():
    assert json_text.put('{"a": 1, "a": 2}', ["a"], 3) == '{"a": 1, "a": 3}'
