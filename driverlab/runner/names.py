"""What the runner's parts are called inside pytest."""

MARKER = "driverlab_scenario"
SESSION = "driverlab-run"
SCENARIO_FIXTURE = "_driverlab"
RUN_FIXTURE = "_lab_run"
