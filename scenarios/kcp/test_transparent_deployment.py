from driverlab.scenario import equals

from ..glbc.vocabulary import ONE_NAME, copied, hub_scenario

# An ordinary in-cluster client, which knows nothing of kcp.
PROGRAM = """
import time
from driverlab.kube import Client
namespace = open("/var/run/secrets/kubernetes.io/serviceaccount/namespace").read()
api = Client.in_cluster()
user = api.create({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "metadata": {}})
note = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "note", "namespace": namespace}}
api.apply({**note, "data": {"user": user["status"]["userInfo"]["username"]}})
time.sleep(3600)
"""


@hub_scenario(
    "kcp/transparent-deployment",
    "A synced pod's in-cluster configuration leads to its workspace",
    promise="Controllers run in workload clusters while transparently operating on the data plane in kcp.",
    needs=("kcp",),
)
def test_transparent_deployment(lab):
    east, workspace = lab.at("east"), lab.workspace("demo")
    workspace.images.include(east.images)
    workspace.sync(east)

    with lab.step("Deploy a controller, with rights in the workspace only"):
        rbac, name = "rbac.authorization.k8s.io", {"name": "writer"}
        rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create", "patch"]}
        binding = {
            "roleRef": {"apiGroup": rbac, "kind": "Role", **name},
            "subjects": [{"kind": "ServiceAccount", **name}],
        }
        workspace.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": name})
        workspace.apply({"apiVersion": f"{rbac}/v1", "kind": "Role", "metadata": name, "rules": [rule]})
        workspace.apply({"apiVersion": f"{rbac}/v1", "kind": "RoleBinding", "metadata": name, **binding})
        pod = workspace.pod_manifest("pod", command=["python", "-c", PROGRAM], serviceAccountName="writer")["spec"]
        pod["containers"][0]["image"] = "driverlab.invalid/runtime:latest"
        spec = {
            "replicas": 1,
            "selector": {"matchLabels": name},
            "template": {"metadata": {"labels": name}, "spec": pod},
        }
        deployment = workspace.apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": name, "spec": spec})
        east.follow(lab.eventually(copied(workspace, east, "Namespace"), ONE_NAME)[0])

    with lab.step("It writes to the workspace, as the workspace's service account"):
        account = f"system:serviceaccount:{workspace.namespace}:writer"
        lab.eventually(workspace.object("ConfigMap", "note").field("data.user"), equals(account), within=30)

    with lab.step("Its status comes back up"):
        lab.eventually(deployment.field("status.readyReplicas"), equals(1))
