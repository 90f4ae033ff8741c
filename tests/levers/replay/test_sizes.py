from hypothesis import given
from hypothesis import strategies as st

from ctxtop.levers.replay.sizes import Sizes


@given(st.lists(st.integers(0, 9), min_size=1, max_size=40), st.data())
def test_sums_and_places_follow_every_change(plain, data):
    sizes = Sizes(plain)
    for index, size in data.draw(st.lists(st.tuples(st.integers(0, len(plain) - 1), st.integers(0, 9)))):
        assert sizes.resize(index, size) == plain[index] - size
        plain[index] = size
    assert all(sizes.before(index) == sum(plain[:index]) for index in range(len(plain) + 1))
    places = [(index, inside) for index, size in enumerate(plain) for inside in range(size)]
    assert [sizes.locate(tokens) for tokens in range(sum(plain) + 1)] == [*places, (len(plain), 0)]
