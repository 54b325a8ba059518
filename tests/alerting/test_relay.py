from tests.alerting.streams import HOUR, MINUTE, alerts_of, at, joined, named, posts

TEXT = "those people are vermin and every last one of them should be driven out of this town before the vote"


def passed_round(channels, apart=5 * MINUTE, toxicity=0.9, text=lambda number: TEXT, **columns):
    return joined(
        *(
            posts(f"c{number}", [at(1, 23, 50) + number * apart], toxicity, text=text(number), **columns)
            for number in range(channels)
        )
    )


def test_text_is_flagged_at_its_fifth_channel_even_with_small_changes():
    (alert,) = alerts_of(passed_round(7, text=lambda number: f"{TEXT.upper() if number % 2 else TEXT} {number}!"))
    assert named([alert]) == [("relay", "channel", "c0")]
    assert at(2, 0, 10) < alert.start < at(2, 0, 11)
    assert (alert.others, alert.value, alert.severity) == (("c1", "c2", "c3", "c4", "c5", "c6"), 7, "warning")
    assert "vermin" not in alert.reason


def test_short_forward_is_credited_to_its_origin():
    (alert,) = alerts_of(passed_round(12, MINUTE, text=lambda number: "vermin", origin="elsewhere"))
    assert (alert.channel, alert.severity) == ("elsewhere", "critical")


def test_slow_harmless_or_unrelated_texts_raise_nothing():
    assert alerts_of(passed_round(7, apart=HOUR / 2)) == []
    assert alerts_of(passed_round(7, toxicity=0.2)) == []
    assert alerts_of(passed_round(7, text=lambda number: "idiot")) == []
    assert alerts_of(passed_round(7, text=lambda number: TEXT.replace(" ", f"{number} "))) == []


def test_one_channel_repeating_itself_is_no_relay():
    assert alerts_of(posts("c0", [at(1, 12, minute) for minute in range(9)], 0.9, text=TEXT)) == []
