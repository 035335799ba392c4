from driverlab.scenario import equals


def kill(lab, entering, program):
    import subprocess

    subprocess.run([*entering, "sh", "-c", f"kill -9 $(pidof {program})"], check=True)
    lab.eventually(lab.find_pod("absent").exists(), equals(True), within=600)


def test_kubelet(lab):
    kill(lab, lab.cluster.node("node-1").command([]), "kubelet")


def test_api_server(lab):
    kill(lab, lab.cluster.programs.entering("pid", "mount"), "kube-apiserver")


def test_finalizer(lab):
    stuck = {"name": "stuck", "finalizers": ["example.com/never"]}
    lab.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": stuck})
    lab.eventually(lab.pod("p").output("echo", "hello"), equals("hello\n"))
