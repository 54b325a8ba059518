from spillover.alerting.news import news
from tests.alerting.networks import network
from tests.alerting.streams import at


def hits_of(*networks):
    memory, found = None, []
    for each in networks:
        hits, memory = news(each, memory, {})
        found += hits
    return found


def told(*networks):
    return [(hit.time, hit.subject.kind, hit.subject.channel + hit.subject.detail) for hit in hits_of(*networks)]


def test_edge_is_new_once_and_those_of_the_first_network_never():
    series = (network(at(0), ["ab"]), network(at(1), ["ab", "cd"]), network(at(40), ["ab", "cd"]))
    assert told(*series) == [(at(1), "edge", "cd")]


def test_edge_that_flickers_is_new_again_only_after_two_weeks_away():
    series = (network(at(day), ["ab"] if day in (1, 3, 10, 30) else []) for day in range(31))
    assert told(*series) == [(at(1), "edge", "ab"), (at(30), "edge", "ab")]


def test_change_of_model_is_no_news():
    series = (
        network(at(0)),
        network(at(1), ["ab", "ac"], models=("new",)),
        network(at(2), ["ab", "ac"], models=("new",)),
    )
    assert told(*series) == []


def test_method_without_false_discovery_control_is_no_news():
    assert told(network(at(0)), network(at(1), ["ab"], q_value=None)) == []


def test_edge_that_came_with_a_channels_past_is_backfill():
    hits = hits_of(network(at(0), scored={"b": 30}), network(at(0, 0, 5), ["ab", "cd"]))
    assert {hit.subject.channel: hit.backfill for hit in hits} == {"a": True, "c": False}


def test_influence_jumps_once_when_edges_gather_within_a_week():
    series = (network(at(day), ["ef", *["ab", "ac", "ad"][: day // 2]]) for day in range(20))
    assert [each for each in told(*series) if each[1] == "influence"] == [(at(4), "influence", "a")]


def test_influence_does_not_jump_because_a_rival_lost_its_edges():
    assert told(network(at(0), ["ab", "cd", "ce", "cf"]), network(at(1), ["ab"])) == []
