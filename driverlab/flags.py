"""What each flag means, said once for the tasks and for the pytest plugin."""

HELP = {
    "name": "The environment's name.",
    "nodes": "The number of nodes (default 2).",
    "helm": "Helm's major version: 4 (the default) or 3.",
    "select": "Comma-separated ids, folders or globs, such as share or */driver-restart.",
    "path": "A folder of your own scenarios, in place of the bundled ones.",
    "defect": "Plant one defect from fixtures/defects/.",
    "report_dir": "Where the reports go (default driverlab-report).",
    "repeat": "Run each scenario this many times.",
    "keep": "Leave the environment up if a scenario fails.",
    "strict": "Count a skip as a failure.",
    "json": "Print JSON.",
    "component": "A bundled component's name, or the path of a component.yaml or of its folder.",
    "cluster": "Which of the environment's clusters (default: the first).",
}
REPEATABLE = ("use", "set", "image")
