"""How the API reference groups the exported names, with an example for each group."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Group:
    title: str
    names: list[str]
    example: str


CONSTRUCTED = ("Fault", "Rule", "Violation")
"""The classes that an author makes instances of."""
ALIASES = {
    "Object": "A Kubernetes object is a plain `dict[str, Any]`.",
    "CHECKED": "In `components`, this stands for the component that `check` was given.",
}
"""pdoc finds no docstring for a variable that is imported."""
CONTRACT_MEMBERS = {
    "Contract": ["initial_state", "lab", "component"],
    "CsiContract": ["serves", "files_of_volumes"],
    "AdmissionContract": [],
    "ChartContract": [],
}
"""A contract's other members are between it and the engine."""

GROUPS = [
    Group(
        "Scenarios",
        ["scenario", "component", "CHECKED", "Lab", "Place", "Workspace"],
        """
        from driverlab.scenario import component, equals, scenario


        @scenario("mine/starts", "A pod starts", components=[component("ready-webhook", driverName="mine.example")])
        def test_starts(lab):
            with lab.step("Create a pod"):
                lab.eventually(lab.pod("idle").phase(), equals("Running"))
        """,
    ),
    Group(
        "Objects, pods and nodes",
        ["Handle", "Pod", "Node", "Disk", "Object", "Output", "ApiError"],
        """
        pod = lab.pod("writer", mounts={"/data": {"emptyDir": {}}})
        lab.eventually(pod.ready(), equals(True))
        pod.run("sh", "-c", "echo hello > /data/greeting")
        lab.node(pod.node).restart_kubelet()
        lab.expect(pod.files("/data"), equals({"greeting": "hello\\n"}))
        """,
    ),
    Group(
        "Probes and matchers",
        [
            *["Probe", "sampled", "CannotObserve", "Matcher", "equals", "one_of", "at_least", "contains", "matches"],
            *["has", "some", "every", "is_not", "satisfies"],
        ],
        """
        lab.eventually(lab.objects("Pod"), every(has({"status": {"phase": "Running"}})))
        lab.expect(lab.objects("Pod").map(len, "the number of pods"), at_least(1))
        """,
    ),
    Group(
        "Components and Helm",
        ["Deployed", "Workloads", "Release", "HelmRun", "KeyPair", "service_certificate"],
        """
        webhook = lab.component("ready-webhook")
        with webhook.stop():
            lab.expect(webhook.workloads().pods(), equals([]))
        """,
    ),
    Group(
        "CSI drivers and faults",
        ["CsiDriver", "CsiVolume", "Call", "Fault", "CallFault", "FileHold"],
        """
        driver = lab.component("mine")
        with driver.hold("NodePublishVolume", after=True) as hold:
            pod = lab.pod("user", mounts={"/data": {"csi": {"driver": driver.csi.driver}}})
            lab.eventually(hold.reached(), equals(True))
            driver.crash(pod.node)
        lab.eventually(pod.ready(), equals(True))
        """,
    ),
    Group(
        "Contracts and rules",
        [
            *["Contract", "CsiContract", "AdmissionContract", "ChartContract", "operation", "observation", "rule"],
            *["assume", "Rule", "Severity", "Fact", "Record", "Violation"],
        ],
        """
        from driverlab.contracts import AdmissionContract, Rule, assume, observation, operation, rule

        SPARE = Rule("mine.spare", "The webhook has two replicas.", "our README")


        class Mine(AdmissionContract):
            @operation(when=lambda state: state["webhook"] == "up")
            def delete_pods(self):
                self.component.restart()

            @observation(within=10)
            def replicas(self):
                return len(self.component.workloads().pods())

            @rule(SPARE, on="replicas")
            def has_a_spare(seen, record):
                assume(seen.state["webhook"] == "up")
                assert seen.value >= 2, "The webhook has no spare replica."
        """,
    ),
]
