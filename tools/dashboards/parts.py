"""The panels that the dashboards are built from."""

from grafana_foundation_sdk.builders import common, dashboard, nodegraph, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as looks
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = looks.DataSourceRef(type_val="prometheus", uid="${datasource}")
CONSOLE = "${console:raw}"
ELECTIONS = "max by (election) (spillover_election_active) == 1"
_UNKNOWN = "unknown"


def link(title: str, url: str) -> dashboard.DashboardLink:
    return dashboard.DashboardLink(title).type(model.DashboardLinkType.LINK).url(url).target_blank(True)


def cell(column: str) -> str:
    """In a link from a table's row."""
    return f"${{__data.fields.{column}:percentencode}}"


def board(name: str, title: str, since: str, page: str = "/") -> dashboard.Dashboard:
    """Elections are shaded on all of its charts. `page` is the console's on the same subject."""
    console = dashboard.TextBoxVariable("console").label("Console").default_value("http://localhost:8750")
    elections = dashboard.AnnotationQuery().name("Elections").datasource(SOURCE).enable(True).icon_color("purple")
    others = dashboard.DashboardLink("Dashboards").type(model.DashboardLinkType.DASHBOARDS).tags(["spillover"])
    return (
        dashboard.Dashboard(f"spillover: {title}")
        .uid(f"spillover-{name}")
        .tags(["spillover"])
        .time(f"now-{since}", "now")
        .refresh("30s")
        .timezone("browser")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(console)
        .annotation(elections.expr(ELECTIONS).title_format("{{election}}"))
        .link(others.keep_time(True))
        .link(link("Console", CONSOLE + page))
    )


def _query(expr: str, name: str = "A") -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(SOURCE).expr(expr).ref_id(name)


def _rows(expr: str, name: str = "A") -> prometheus.Dataquery:
    return _query(expr, name).instant().format(PromQueryFormat.TABLE)


def number(title: str, expr: str, unit: str = "short", red_from: float | None = None, width: int = 4) -> stat.Panel:
    """The value now. An instant query, so that a series that has vanished does not show its last value."""
    steps = [model.Threshold(color="text"), *([model.Threshold(value=red_from, color="red")] if red_from else [])]
    return (
        stat.Panel()
        .title(title)
        .datasource(SOURCE)
        .with_target(_query(expr).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(looks.BigValueGraphMode.NONE)
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .unit(unit)
        .no_value(_UNKNOWN)
        .span(width)
        .height(4)
    )


def chart(title: str, lines: dict[str, str], unit: str = "short", width: int = 12) -> timeseries.Panel:
    """`lines` holds each legend's query. A gap stays a gap."""
    panel = timeseries.Panel().title(title).datasource(SOURCE).unit(unit).span(width).height(8).span_nulls(False)
    for name, (legend, expr) in zip("ABCDEF", lines.items(), strict=False):
        panel.with_target(_query(expr, name).range().legend_format(legend))
    return panel.legend(common.VizLegendOptions().show_legend(True).placement(looks.LegendPlacement.BOTTOM))


def listing(title: str, expr: str, value: str | None, to: dashboard.DashboardLink, width: int = 12) -> table.Panel:
    """A row for each series, highest first. `value` names the number, or None hides it."""
    columns = {"excludeByName": {"Time": True, "Value": value is None}, "renameByName": {"Value": value or "Value"}}
    return (
        table.Panel()
        .title(title)
        .datasource(SOURCE)
        .with_target(_rows(f"sort_desc({expr})"))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=columns))
        .data_links([to])
        .cell_options(looks.TableAutoCellOptions())
        .span(width)
        .height(8)
    )


def graph(title: str, nodes: str, edges: str) -> nodegraph.Panel:
    """The panel finds its frames and fields by these names."""
    mainstat = {"alias": "mainstat", "mode": "reduceRow", "reduce": {"reducer": "lastNotNull"}, "timeSeries": False}
    return (
        nodegraph.Panel()
        .title(title)
        .datasource(SOURCE)
        .with_target(_rows(nodes, "nodes"))
        .with_target(_rows(edges, "edges"))
        .with_transformation(model.DataTransformerConfig(id_val="calculateField", options=mainstat))
        .span(24)
        .height(18)
    )
