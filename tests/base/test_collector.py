import gc

from clscope._base.collector import collector_paused


def test_many_new_objects_skip_the_young_collections_and_can_still_be_collected():
    with collector_paused():
        made = [[] for _ in range(60_000)]
    assert any(each is made for each in gc.get_objects(generation=2))
    assert (gc.isenabled(), gc.get_freeze_count()) == (True, 0)
