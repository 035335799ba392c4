from driverlab.scenario import equals


def kill(lab, entering, program, times=1):
    import subprocess

    once = (
        f"until pid=$(pidof {program}); do sleep 0.1; done; kill -9 $pid; while [ -e /proc/$pid ]; do sleep 0.1; done"
    )
    for _ in range(times):
        subprocess.run([*entering, "sh", "-c", once], check=True)
    lab.eventually(lab.find_pod("absent").exists(), equals(True), within=600)


def test_kubelet(lab):
    kill(lab, lab.cluster.node("node-1").command([]), "kubelet", times=4)


def test_api_server(lab):
    kill(lab, lab.cluster.programs.entering("pid", "mount"), "kube-apiserver")


def test_finalizer(lab):
    stuck = {"name": "stuck", "finalizers": ["example.com/never"]}
    lab.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": stuck})
    lab.eventually(lab.pod("p").output("echo", "hello"), equals("hello\n"))
