import numpy as np

from brushwork.core.arrays import pack_pairs, starts_of


def test_pairs_of_32_bit_numbers_are_packed_without_overflow():
    firsts, seconds = np.array([[70_000, 0], [5, 69_999]], dtype=np.int32)
    assert pack_pairs(firsts, seconds, 70_000).tolist() == [4_900_000_005, 69_999]
    assert starts_of(np.full(3, 2**30, dtype=np.int32))[-1] == 3 * 2**30
