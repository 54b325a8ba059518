from spillover.records import ChannelMeasures, Edge, Network, NetworkMeasures
from tests.alerting.streams import DAY


def network(end, pairs=(), *, q_value=0.001, models=("supplied",), scored=None):
    """Of the channels a to f. Influence is a channel's share of the edges."""
    degrees = {name: sum(source == name for source, _ in pairs) for name in "abcdef"}
    return Network(
        method="calibrated",
        signal="toxicity",
        start=end - 28 * DAY,
        end=end,
        seed=0,
        settings={},
        models=models,
        leads=tuple(
            Edge(source=source, target=target, strength=0.1, sign=1, lag_minutes=10, q_value=q_value, established=True)
            for source, target in pairs
        ),
        channels=tuple(
            ChannelMeasures(
                channel=name,
                messages=1000,
                scored=(scored or {}).get(name, 1000),
                toxicity=0.1,
                toxic_share=0.1,
                influence=degree / max(len(pairs), 1),
                out_degree=degree,
            )
            for name, degree in degrees.items()
        ),
        measures=NetworkMeasures(),
    )
