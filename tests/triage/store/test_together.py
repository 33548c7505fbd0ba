from triage.store.together import Together


def test_the_first_question_reads_all_that_is_expected_and_nothing_is_read_twice():
    reads = []
    squares = Together(lambda keys: reads.append(keys) or {key: key * key for key in keys if key}, -1)
    squares.expect([0, 2, 3])
    assert reads == []
    assert [squares[key] for key in (2, 3, 0)] == [4, 9, -1]
    squares.expect([3, 4])
    assert (squares[5], squares[4]) == (25, 16)
    assert reads == [{0, 2, 3}, {4, 5}]
