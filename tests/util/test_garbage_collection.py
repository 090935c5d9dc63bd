import gc

from epviewer.util.garbage_collection import gc_paused


def test_a_pause_leaves_the_collector_as_it_found_it():
    with gc_paused():
        with gc_paused():
            pass
        assert not gc.isenabled()
    assert gc.isenabled()
