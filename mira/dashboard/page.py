"""The page: Mesa's controls, beside cards that draw the latest frame."""

# mypy: allow-untyped-decorators
# ruff: noqa: N802  (Solara's components are named as classes are)
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import solara
from mesa.visualization import SolaraViz
from mesa.visualization.utils import update_counter

from mira.dashboard import charts
from mira.dashboard.live import Frame, Live, ResettableLive
from mira.metrics.definitions import leading_metrics
from mira.report.cycle import MODULES
from mira.report.theme import ACCENT
from mira.scenario import Setup
from mira.scenario.schema import EVERYONE

_ASSETS = Path(__file__).with_name("assets")
_MESSAGES = jinja2.Template((_ASSETS / "messages.html").read_text("utf-8"), autoescape=True)


@solara.component
def Page() -> None:
    """Each browser tab has a simulation of its own."""
    first = solara.use_memo(ResettableLive.take, [])
    model = solara.use_reactive(first)
    live, name = model.value, ResettableLive.controls.setup.name
    solara.use_effect(lambda: live.close, [live])
    solara.lab.theme.themes.light.primary = ACCENT
    solara.Title(f"MIRA: {name}")
    solara.Style((_ASSETS / "page.css").read_text("utf-8"))
    SolaraViz(model, model_params=ResettableLive.controls.inputs, name=name)
    Cards(live)


@solara.component
def Cards(live: Live) -> None:
    """The viewer's choices here outlast a reset."""
    update_counter.get()
    user, module = solara.use_reactive(""), solara.use_reactive("procedural_memory")
    names = [metric.name for metric in ResettableLive.controls.setup.metrics]
    metrics = solara.use_reactive(leading_metrics(names)[:6])
    frame = live.frame(user.value)
    with solara.Div(classes=["mira"]):
        if live.problem:
            solara.Error(f"{live.problem} Change a parameter, and press Reset.", icon=False)
        if frame is None:
            return
        specs = charts.specifications(frame, metrics.value, module.value, live.setup.schedule)

        def pick(datum: dict[str, str]) -> None:
            if datum["kind"] in ("user", "module"):
                (user if datum["kind"] == "user" else module).set(datum["name"])

        def draw(card: str) -> None:
            for (place, title), spec in specs.items():
                if place == card:
                    Chart(spec=spec, title=title, event_pick=pick).key(title)

        _status(frame, live.setup)
        with _card("traits", "Trait space"):
            _note(
                "Dots are users, with trails from where they began; click one to follow them. "
                "Squares are items, larger if shown more. A large world is sampled."
                if frame.has_tastes
                else "The preference model of this world has no taste vectors to draw."
            )
            draw("traits")
        with _card("network", "Social network"):
            _note(_network_note(frame, live.setup))
            draw("network")
        with _card("metrics", "Metrics over time"):
            items = [{"text": charts.metric_label(name), "value": name} for name in names]
            solara.v.Select(
                label="Metrics",
                items=items,
                multiple=True,
                small_chips=True,
                hide_details=True,
                v_model=metrics.value,
                on_v_model=metrics.set,
            )
            with solara.Div(classes=["mira-panels"]):
                draw("metrics")
            if not frame.step:
                _note("Metrics of visits and slates appear from step 1.")
        with _card("cycle", "One user's cycle"), solara.Div(classes=["mira-halves"]):
            with solara.Div():
                _choosers(frame, user, module)
                _note(_cycle_note(frame))
                draw("cycle")
            sent = [r for r in frame.visit.trace if r["content"]] if frame.visit else []
            own = [record for record in sent if record["sender"] == module.value]
            html = _MESSAGES.render(records=own, modules=MODULES) if sent else ""
            solara.HTML(unsafe_innerHTML=html, classes=["mira-messages"])


@solara.component_vue("assets/chart.vue")
def Chart(spec: str, title: str, event_pick: Callable[[dict[str, str]], None]) -> None:
    """Solara's own FigureAltair has an older Vega-Lite than the charts are written for."""


def _card(name: str, title: str) -> Any:
    with solara.v.Html(tag="section", class_=f"mira-card mira-{name}") as card:
        solara.v.Html(tag="h2", children=[title])
    return card


def _note(words: str) -> None:
    solara.v.Html(tag="p", class_="mira-note", children=[words])


def _status(frame: Frame, setup: Setup) -> None:
    """What is running, which the controls no longer tell once they are moved, and the key."""
    phase, palette = setup.at(frame.step), charts.groups(frame)
    rules = [cohort.drift.table() for cohort in phase.cohorts.values()]
    worded = (f"{r['name']} at {r['rate']:g}" if "rate" in r else r["name"] for r in rules)
    drifts = ", ".join(dict.fromkeys(worded))
    recommender = phase.recommender
    serving = [f"Cycle: {recommender.cycle.name}", f"Back end: {recommender.backend.name}"]
    counts = {EVERYONE: sum(frame.cohorts.values())} | frame.cohorts
    with solara.Div(classes=["mira-status"]):
        solara.Text(f"Step {frame.step:,} of {setup.steps:,}", classes=["mira-step"])
        for words in *(serving if recommender.enabled else ["No recommender"]), f"Drift: {drifts}":
            solara.Text(words)
        with solara.Div(classes=["mira-key"]):
            for name, colour in zip(palette.names, palette.colours, strict=True):
                label = "all users" if name == EVERYONE else name
                solara.Text(f"{label} ({counts[name]:,})", style=f"--colour: {colour}")


def _choosers(frame: Frame, user: solara.Reactive[str], module: solara.Reactive[str]) -> None:
    with solara.Div(classes=["mira-choosers"]):
        solara.v.Combobox(
            label="User (or type an id)",
            items=frame.followed,
            hide_details=True,
            v_model=frame.user,
            on_v_model=lambda typed: user.set(typed or ""),
        )
        solara.v.Select(
            label="Module",
            items=[{"text": words, "value": name} for name, (words, *_) in MODULES.items()],
            hide_details=True,
            v_model=module.value,
            on_v_model=module.set,
        )


def _network_note(frame: Frame, setup: Setup) -> str:
    if frame.network is None:
        return "Nobody here knows anybody. Choose a social network and an influence, then Reset."
    drawn, total = len(frame.network.users), sum(frame.cohorts.values())
    who = "All users" if drawn == total else f"A neighbourhood of {drawn:,} of the {total:,} users"
    influence = setup.at(frame.step).society.influence.name
    return f"{who}. A ring marks the user that you follow. Influence: {influence}."


def _cycle_note(frame: Frame) -> str:
    if not frame.is_known:
        return f"There is no user '{frame.user}'. Users have ids such as '{frame.followed[0]}'."
    if frame.visit is None:
        return f"The cycle of user {frame.user} appears when they are next served. Press Step."
    return f"User {frame.user} at step {frame.visit.step}. Click a module to see what it sent."
