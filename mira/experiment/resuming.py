"""Making a folder ready for a run: a new one, or one to go on with and to mend."""

import logging
from pathlib import Path

from mira.core.loader import naming_missing
from mira.core.overrides import Overrides
from mira.core.system.files import unfinished_name
from mira.experiment.provenance import require_same
from mira.experiment.storage import folder as layout
from mira.experiment.storage.inputs import require_inputs
from mira.experiment.storage.manifest import (
    Manifest,
    recover_manifest,
    require_present_format,
    scenario_fault,
    stored_scenario,
    write_manifest,
    write_scenario,
)
from mira.experiment.storage.units import UnitStore
from mira.scenario import Scenario, ScenarioSource, Unit, load_scenario
from mira.scenario.run_copy import PROVENANCE, SCENARIO, manifest_beside, require_whole
from mira.scenario.toml import read_tables


def scenario_to_run(
    source: ScenarioSource, overrides: Overrides | None, resumed: Path | None
) -> Scenario:
    """Load `source`, by default the scenario of the run in the folder `resumed`.

    A run's scenario.toml is checked against its manifest, and its files are found if they moved.
    """
    home = _run_of(source) if source is not None else resumed
    held = recover_manifest(resumed) if resumed else {}
    if resumed:
        require_present_format(resumed, held, "resume")
    is_resumed = bool(home and resumed and home.samefile(resumed))
    if home is None or not (is_resumed or (home / SCENARIO).is_file()):
        with naming_missing(held.get("plugins", ())):
            return load_scenario(source, overrides)
    if is_resumed:
        manifest, fault = held, scenario_fault(home, held)
    else:
        manifest, fault = recover_manifest(home), None
        require_whole(home / SCENARIO)
    if fault:
        logging.getLogger("mira").warning("%s Using the scenario in the manifest.", fault)
    tables = None if fault else read_tables(home / SCENARIO)
    scenario = stored_scenario(home, manifest, tables, overrides)
    require_inputs(home, manifest, scenario)
    return scenario


def _run_of(source: ScenarioSource) -> Path | None:
    """The run folder whose scenario.toml `source` is, if any."""
    is_copy = isinstance(source, Path | str) and "design" in manifest_beside(Path(source))
    return Path(str(source)).parent if is_copy else None


def prepare(folder: Path, units: list[Unit], manifest: Manifest, resume: bool) -> dict[Unit, int]:
    """Write the manifest, and drop whatever is damaged or half-written.

    Returns the `units` left to compute, each with the step that it goes on from. Nothing is changed
    until the whole folder has been checked.
    """
    if resume and layout.holds_run(folder):
        require_same(folder, recover_manifest(folder), manifest)
    else:
        layout.require_free(folder)
    store = UnitStore.of(folder, manifest)
    top = {name: layout.own_file(folder, name) for name in layout.TOP_FILES}
    stale = [path for path in folder.iterdir() if unfinished_name(path) in top]
    stale += [*store.leftovers(), top[layout.REPORT]]
    checkpoints, left = {unit: store.checkpoint(unit) for unit in units}, {}
    for unit, checkpoint in checkpoints.items():
        stale += checkpoint.strays()
        if not store.has_finished(unit):
            left[unit] = checkpoint.step
        elif fault := store.fault(unit):
            logging.getLogger("mira").warning("%s Its unit is computed again.", fault)
            left[unit] = checkpoint.step

    # In this order, a folder can be resumed wherever its process is killed.
    write_manifest(folder, manifest, PROVENANCE)
    write_scenario(folder, manifest)
    write_manifest(folder, manifest)
    for path in stale:
        path.unlink(missing_ok=True)
    for unit, checkpoint in checkpoints.items():
        if unit in left:
            store.discard(unit)
        else:
            checkpoint.remove()
    (folder / layout.CHECKPOINTS).mkdir(exist_ok=True)
    return left
