from tabveil.workers import open_workers


def test_a_stream_keeps_its_order_and_works_only_a_little_ahead():
    started = []

    def work(item):
        started.append(item)
        return -item

    with open_workers(2) as workers:
        for item, result in enumerate(workers.stream("Negating", work, range(100))):
            assert result == -item
            assert len(started) <= item + 5
    assert len(started) == 100
