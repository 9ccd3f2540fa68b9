"""Charts of results, and the page that holds those of a run."""

from mira.core.system.home import provide_home

provide_home()
