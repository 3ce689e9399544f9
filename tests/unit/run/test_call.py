from ansible_collections.readiness.gpu.plugins.module_utils.commands.call import Call


def test_a_flood_of_news_keeps_the_status_line():
    lines = Call({}, {}, lines=[*["a job failed"] * 100, "[5s] status"]).progress()
    assert (len(lines), lines[-2:]) == (26, ["...and 76 more", "[5s] status"])
