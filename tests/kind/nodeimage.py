"""A kind node image made of Debian's and conda-forge's packages, for machines that reach no registry."""

import json
import shutil
import subprocess
from pathlib import Path

import yaml

from driverlab.images import archives, layers, shell
from driverlab.images.image import PATH
from driverlab.images.layers import layer_by_content
from driverlab.progress import working
from driverlab.toolchain import conda, debian, store, system
from driverlab.toolchain.linking import libraries

FILES = Path(__file__).with_name("node")
PACKAGES = "systemd,systemd-sysv,containerd,runc,etcd-server,iproute2,iptables,nftables,conntrack,mount,procps,kmod"
MASKED = [
    *["systemd-sysctl.service", "systemd-binfmt.service", "proc-sys-fs-binfmt_misc.automount", "getty.target"],
    *["systemd-modules-load.service", "systemd-remount-fs.service", "etcd.service", "nftables.service"],
    *["sys-kernel-debug.mount", "sys-kernel-tracing.mount", "sys-kernel-config.mount", "dev-hugepages.mount"],
    *["systemd-journald-audit.socket", "systemd-pstore.service", "fstrim.timer"],
]
# kind gives the multi-user target 30 s, so that must not wait for the images.
UNAWAITED = "DefaultDependencies=no\n"
INSTALL = "[Install]\nWantedBy=multi-user.target\n"
UNITS = {
    "kubelet": "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\n"
    "Restart=always\nRestartSec=1\n"
    "ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf "
    "--kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml "
    "--cgroup-driver=cgroupfs $KUBELET_KUBEADM_ARGS",
    "import-images": "Type=oneshot\nExecStart=/usr/local/bin/import-images",
    "route-pods": "ExecStart=/usr/local/bin/route-pods\nRestart=always\nRestartSec=1",
}
CONTAINERD = """version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
restrict_oom_score_adj = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/opt/cni/bin"
conf_template = "/etc/containerd/cni.template"
[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "overlayfs"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
"""
# Where kubeadm expects a newer program than Debian or conda-forge has, a script in its place bridges the difference.
BRIDGES = {
    "etcd": r"""flags=$(printf '%s\n' "$@" | sed '/^--feature-gates/d; s/^--watch-pro/--experimental-watch-pro/')
exec /opt/etcd $flags""",
    "kube-proxy": """sed 's/^mode:.*/mode: nftables/' /var/lib/kube-proxy/config.conf >/tmp/config
exec /opt/kube-proxy "$@" --config=/tmp/config""",
    "coredns": """echo '.:53 {\n health\n ready\n kubernetes cluster.local in-addr.arpa\n}' >/dev/shm/Corefile
exec /opt/coredns -conf /dev/shm/Corefile""",
}


def debian_root():
    def build(folder):
        (folder / "tool").mkdir()
        debian.unpack("mmdebstrap", folder / "tool")
        with working("Bootstrapping Debian 13"):
            argv = [
                "perl",
                folder / "tool/usr/bin/mmdebstrap",
                "--quiet",
                "--variant=essential",
                f"--include={PACKAGES}",
            ]
            subprocess.run(["unshare", "--mount", *argv, "--skip=output/dev", "trixie", folder / "root"], check=True)
        shutil.rmtree(folder / "tool")

    return store.entry("test-debian", PACKAGES, build) / "root"


def control_plane_images(kubernetes, root):
    binaries, services = conda.bundle(f"kubernetes-{kubernetes}"), conda.bundle("cluster-services")
    listing = [
        binaries / "bin/kubeadm",
        "config",
        "images",
        "list",
        f"--kubernetes-version={conda.KUBERNETES[kubernetes]}",
    ]
    for reference in subprocess.run(listing, capture_output=True, text=True, check=True).stdout.split():
        name = reference.rpartition("/")[2].partition(":")[0]
        if name == "pause":
            yield name, reference, shell.pause()
            continue
        program = {"etcd": root / "usr/bin/etcd", "coredns": services / "bin/coredns"}.get(
            name, binaries / "bin" / name
        )
        entries = {f"usr/lib/{library}": path for library, path in libraries(program).items()}
        entries[f"opt/{name}"] = program
        entries[f"usr/local/bin/{name}"] = (
            f"#!/bin/sh\n{BRIDGES.get(name, f'exec /opt/{name} {chr(34)}$@{chr(34)}')}\n".encode()
        )
        if name == "kube-proxy":
            nft = system.provide(system.NFT)
            entries |= layers.tree(nft / "bin", "usr/bin") | layers.tree(nft / "lib", "usr/lib")
        yield (
            name,
            reference,
            shell.busybox().extended(layer_by_content(name, entries), Entrypoint=[f"/usr/local/bin/{name}"]),
        )


def overlay(kubernetes):
    """What goes on top of Debian, as a tar file."""
    root = debian_root()

    def entries(scratch):
        binaries, services = conda.bundle(f"kubernetes-{kubernetes}"), conda.bundle("cluster-services")
        found = {f"usr/bin/{name}": binaries / "bin" / name for name in ("kubeadm", "kubelet")}
        found["usr/bin/kubectl"] = conda.kubectl(kubernetes)
        found |= {f"opt/cni/bin/{name}": services / "lib/cni" / name for name in ("ptp", "host-local", "loopback")}
        found |= layers.tree(FILES, "usr/local/bin")
        for name, reference, image in control_plane_images(kubernetes, root):
            layers.write_tar(scratch / name, archives.layout(image, [reference]))
            found[f"kind/images/{name}.tar"] = scratch / name
            if name == "pause":
                found["etc/containerd/config.toml"] = CONTAINERD.format(pause=reference).encode()
        ipam = {
            "type": "host-local",
            "subnet": "{{.PodCIDR}}",
            "routes": [{"dst": "0.0.0.0/0"}],
            "dataDir": "/run/leases",
        }
        network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": ipam}]}
        found["etc/containerd/cni.template"] = json.dumps(network).encode()
        found["etc/machine-id"] = b""
        found["kind/version"] = f"v{conda.KUBERNETES[kubernetes]}".encode()
        found["kind/manifests/default-cni.yaml"] = yaml.safe_dump_all(rights_to_route()).encode()
        found["etc/kubernetes/manifests"] = layers.Folder()
        found |= {f"etc/systemd/system/{unit}": layers.Link("/dev/null") for unit in MASKED}
        for name, service in UNITS.items():
            after = "containerd.service" + " import-images.service" * (name == "kubelet")
            unit = f"[Unit]\n{UNAWAITED}After={after}\nStartLimitIntervalSec=0\n[Service]\n{service}\n{INSTALL}"
            found[f"etc/systemd/system/{name}.service"] = unit.encode()
            found[f"etc/systemd/system/multi-user.target.wants/{name}.service"] = layers.Link(
                f"/etc/systemd/system/{name}.service"
            )
        return found

    recipe = [
        kubernetes,
        root.parent.name,
        Path(__file__).read_text(),
        [path.read_text() for path in sorted(FILES.iterdir())],
    ]
    return layers.layer("test-node", recipe, entries)


def rights_to_route():
    rbac, metadata = "rbac.authorization.k8s.io", {"name": "route-pods"}
    rule = {"apiGroups": [""], "resources": ["nodes"], "verbs": ["list", "watch"]}
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", **metadata},
        "subjects": [{"kind": "Group", "name": "system:nodes"}],
    }
    return [
        {"apiVersion": f"{rbac}/v1", "kind": "ClusterRole", "metadata": metadata, "rules": [rule]},
        {"apiVersion": f"{rbac}/v1", "kind": "ClusterRoleBinding", "metadata": metadata, **binding},
    ]


def load(kubernetes):
    """Put the image into the engine, and return its name."""
    top = overlay(kubernetes)
    name = f"driverlab.invalid/node:{top.digest[7:23]}"
    settings = ['ENTRYPOINT ["/usr/local/bin/entrypoint"]', "ENV container=docker", f"ENV {PATH}"]
    with working("Importing the node image"):
        # Unpacked over Debian first, since the engine refuses an archive that names a directory twice.
        merged = Path("/run/node")
        subprocess.run(["cp", "-a", debian_root(), merged], check=True)
        subprocess.run(["tar", "-x", "-f", top.path, "-C", merged], check=True)
        with subprocess.Popen(["tar", "-c", "-C", merged, "."], stdout=subprocess.PIPE) as tar:
            changes = [f"--change={setting}" for setting in settings]
            subprocess.run(["docker", "import", *changes, "-", name], stdin=tar.stdout, check=True)
        shutil.rmtree(merged)
    return name
