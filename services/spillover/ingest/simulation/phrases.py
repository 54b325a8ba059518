"""Generated posts about an election that does not exist, from civil to abusive. No real person or group is named."""

from random import Random

_WORDS = {
    "side": "the Harbour Party|the Upland League|the council|the opposition|the coalition|the city's politicians",
    "topic": "housing|bus fares|the new bridge|school meals|water rates|the hospital|farm grants|postal ballots|"
    "the budget|fishing quotas|road repairs|pensions",
    "place": "the library|the town hall|the market|the old mill|the ferry pier|the sports centre|the station",
    "day": "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday",
    "event": "debate|meeting|rally|briefing|hearing|survey",
    "political": "political|election|campaign|political|manifesto",
    "poor": "weak|misleading|careless|wrong|embarrassing|dishonest",
    "rude": "stupid|pathetic|idiotic|worthless|disgusting|vile",
    "fools": "idiots|morons|clowns|liars|losers|scum",
    "fool": "idiot|moron|liar|clown|loser",
}
_CHOICES = {name: words.split("|") for name, words in _WORDS.items()}

_TONES = (
    (
        "The {political} {event} on {topic} is at {place} on {day}.",
        "Thanks to {side} for {day}'s {event} about {topic}.",
        "Volunteers meet at {place} on {day} to discuss {topic}.",
        "New {political} figures on {topic} are due this {day}.",
        "Local politics this {day}: {side} on {topic}.",
    ),
    (
        "The {event} on {topic} made {side} look {poor}.",
        "Another {poor} {political} promise on {topic} from {side}.",
        "I am tired of {side} being so {poor} about {topic}.",
        "I hate how {poor} {day}'s {event} on {topic} was.",
    ),
    (
        "What a {rude} {political} stunt on {topic} by {side}.",
        "Only {fools} would trust {side} with {topic}.",
        "That {event} on {topic} was {rude} politics, run by {fools}.",
        "{side} are {rude} {fools} when it comes to {topic}.",
    ),
    (
        "Shut up about {topic}, you {rude} {fool}, and take {side} with you.",
        "I hate {side} and the {rude} {fools} at {place}.",
        "You {rude} {fools} ruined {topic}. I hate every one of you.",
        "Go to hell, you {rude} {political} {fools}, and to hell with {topic}.",
    ),
)
_STEPS = (0.0, 0.7, 1.4)
"""The hostility at which each tone gives way to the next."""


def write(hostility: float, rng: Random) -> str:
    """A post whose tone rises with `hostility`, which is in standard deviations."""
    form = rng.choice(_TONES[sum(hostility > step for step in _STEPS)])
    text = form.format_map({name: rng.choice(choices) for name, choices in _CHOICES.items()})
    return text[0].upper() + text[1:]
