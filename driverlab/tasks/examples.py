"""For each task, the arguments of the example that its help ends with."""

EXAMPLES = {
    "build": ".",
    "check": "charts/my-driver --image '*=./bin'",
    "deploy": "./my-driver --set logLevel=5",
    "down": "--name demo",
    "e2e": "--path scenarios --select mine",
    "env": "--name demo",
    "explore": ". --minutes 5",
    "init": "charts/my-driver",
    "logs": "control-plane",
    "replay": "driverlab-report/plans/PLAN.yaml",
    "repro": "mine/survives-a-crash --path scenarios --step",
    "rules": "--json",
    "run": "--deploy . -- go test ./e2e/...",
    "scenarios": "--path scenarios",
    "shell": "node-1 -- cat /proc/mounts",
    "status": "--json",
    "sync": "root:demo --resources services",
    "tls-cert": "--namespace example --service webhook --output tls",
    "undeploy": "my-driver",
    "up": "--name demo --nodes 3",
}
