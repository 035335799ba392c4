"""Bringing a local environment up, and taking it down."""

import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from driverlab import locations
from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.images import shell
from driverlab.progress import say, working
from driverlab.providers import readiness, resources, watchdog
from driverlab.providers.hubs import KCP_PORT
from driverlab.providers.local import (
    addresses,
    capabilities,
    cgroups,
    controlplane,
    footprint,
    headstart,
    host,
    nodefiles,
    outbound,
    processes,
    runtime,
)
from driverlab.providers.local.cluster import CONTROLLERS, LocalCluster
from driverlab.providers.local.inside import kernel
from driverlab.providers.local.kcp import LocalKcp
from driverlab.providers.local.vm import guest, qemu, seeding
from driverlab.providers.protocol import Capability, Finding, Provider
from driverlab.providers.spec import EnvironmentSpec
from driverlab.toolchain import kubernetes, services
from driverlab.waiting import poll

OLDEST = 31


class LocalProvider(Provider):
    @staticmethod
    def examine() -> list[Finding]:
        findings = host.examine()
        if any(finding.fatal for finding in findings):
            return findings
        return [*findings, Finding("virtual machines", qemu.obstacle() or "nodes can be these, with --machine vm")]

    @staticmethod
    def fit(spec: EnvironmentSpec, needs: Collection[Capability]) -> EnvironmentSpec:
        return capabilities.lightest(spec, needs)

    @staticmethod
    def foreseen_lack(spec: EnvironmentSpec, capability: Capability) -> str | None:
        return capabilities.lack(spec, capability)

    @staticmethod
    def most_environments(spec: EnvironmentSpec) -> int:
        measured = resources.measure()
        if spec.machine == "vm" and qemu.is_emulated():
            return min(measured.environments(spec), measured.cores // len(spec.nodes))
        return measured.environments(spec)

    @staticmethod
    def has_room_for_a_spare(spec: EnvironmentSpec) -> bool:
        measured = resources.measure()
        return spec.machine != "vm" and measured.room(spec) >= 2 * (measured.cores + 1)

    @staticmethod
    def settle(spec: EnvironmentSpec) -> EnvironmentSpec:
        if spec.machine == "vm" and (missing := qemu.obstacle()):
            raise EnvironmentFailure(f"Cannot make the nodes: {missing}.")
        if not spec.k8s_release and "k8s" not in spec.model_fields_set:
            return spec.with_kubernetes(kubernetes.default())
        chosen = spec.kubernetes.fetched([]) if spec.kubernetes.folder else spec.kubernetes
        if kubernetes.number(chosen.minor) < OLDEST:
            raise UsageError(
                f"The provider local needs Kubernetes 1.{OLDEST} or newer, for kube-proxy's nftables mode.",
                f"For {chosen.minor}, use --provider kind with --node-image.",
            )
        return spec.with_kubernetes(chosen.fetched())

    def slowdown(self) -> float:
        return qemu.SLOWDOWN if self.record.spec.machine == "vm" and qemu.is_emulated() else 1

    def cluster(self, name: str) -> LocalCluster:
        return LocalCluster(self.record, name)

    def kcp_host(self) -> LocalKcp:
        return LocalKcp(self.record)

    def running(self) -> bool:
        return processes.Processes(self.record.folder, self.record.name).answering()

    def create(self) -> None:
        spec = self.record.spec
        self._fetch_system()
        for name in ("etcd", "coredns"):
            services.program(name)
        clusters = [self.cluster(name) for name in spec.servers]
        nodes = [
            cluster.numbered_node(number + 1)
            for cluster in clusters
            for number in range(len(spec.nodes_of(cluster.name)))
        ]
        with working(f"Starting Kubernetes {spec.kubernetes} with {len(nodes)} node{'s' * (len(nodes) > 1)}"):
            watchdog.start(self.record.folder)
            self._make_cgroups()
            self._start_supervisor(clusters)
            if spec.outbound:
                outbound.masquerade(self.record.folder)
            for cluster in clusters:
                cluster.start("etcd", "kube-apiserver")
            clusters[0].offer(shell.PAUSE, shell.pause())
            clusters[0].offer("busybox", shell.busybox())
            if spec.machine == "vm":
                expected = [shell.pause(), shell.busybox(), *self.expected_images()]
                seeding.make_disk(self.record.folder, clusters[0].programs, expected)
            for node in nodes:
                node.prepare(spec.nodes[node.number - 1])
                node.boot()
            for node in nodes:
                node.start_runtime()
            # The API server idles for a second before it makes its RBAC roles, which a kubelet does not need.
            for cluster in clusters:
                readiness.api_server_for_nodes(cluster)
            for node in nodes:
                node.join()
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda node: node.unpack_base_image(), nodes))
            for cluster in clusters:
                readiness.api_server(cluster)
                headstart.furnish_default_namespace(cluster)
                cluster.start(*CONTROLLERS, "coredns")
            for node in nodes:
                node.start_proxy()
            for cluster in clusters:
                headstart.untaint_nodes(cluster)
                readiness.finish(cluster, {node.name: spec.nodes[node.number - 1] for node in cluster.nodes()})

    def destroy(self) -> None:
        if sys.platform == "linux":
            footprint.erase(self.record.folder)

    def _fetch_system(self) -> None:
        spec, layout = self.record.spec, cgroups.layout()
        if spec.machine != "vm":
            nodefiles.system_folder(spec.kubernetes, runtime.oci_runtime(limits=layout.limits, unified=layout.unified))
            return
        qemu.tools()
        guest.image(spec.kubernetes, spec.packages)
        if qemu.is_emulated():
            say(f"The nodes run by software emulation, so deadlines are {qemu.SLOWDOWN} times as long.")

    def _make_cgroups(self) -> None:
        layout = cgroups.layout()
        cgroups.take_delegation(layout)
        owned = [parent / f"driverlab-{self.record.id}" for parent in layout.own]
        made = footprint.Footprint(cgroups=list(map(str, owned)), limits=layout.limits)
        made.own_kernels = self.record.spec.machine == "vm"
        made.save(self.record.folder)
        for cgroup in owned:
            cgroups.make(cgroup)
            if layout.unified and layout.limits:
                kernel.pass_controllers_down(cgroup)

    def _start_supervisor(self, clusters: list[LocalCluster]) -> None:
        folder, spec = self.record.folder, self.record.spec
        for name in ("memory", "shared", "images"):
            (folder / name).mkdir()
        log = folder / "supervisor.log"
        resolver = outbound.RESOLVER if spec.outbound else None
        with ExitStack() as opened:
            # A socket stays in the namespace where it was made: these are the only ways in from the host.
            relays = []
            for cluster in clusters:
                listener = opened.enter_context(socket.create_server(("127.0.0.1", 0), backlog=512))
                controlplane.write_files(
                    cluster.folder, cluster.name, cluster.addresses, listener.getsockname()[1], resolver
                )
                relays.append((listener.fileno(), cluster.addresses.api, addresses.API_PORT))
            if spec.has_kcp:
                listener = opened.enter_context(socket.create_server(("127.0.0.1", 0), backlog=512))
                (folder / "kcp-port").write_text(str(listener.getsockname()[1]))
                relays.append((listener.fileno(), addresses.GATEWAY, KCP_PORT))
            plan = {
                "id_maps": host.id_maps() if host.rootless() else [],
                "ip": processes.ip_command(),
                "network": addresses.bridge_commands([cluster.addresses for cluster in clusters]),
                "registry": addresses.REGISTRY,
                "relays": relays,
                "clock": addresses.GATEWAY if spec.machine == "vm" else None,
                "outbound": outbound.command(host_loopback=spec.host_loopback) if spec.outbound else None,
                "pull": [sys.executable, "-m", "driverlab.providers.local.pulling", str(folder / "images")],
            }
            (folder / "supervisor.json").write_text(json.dumps(plan))
            process = subprocess.Popen(
                processes.first_process("supervisor", folder),
                stdin=subprocess.DEVNULL,
                stdout=opened.enter_context(log.open("w")),
                stderr=subprocess.STDOUT,
                pass_fds=[descriptor for descriptor, _, _ in relays],
                start_new_session=True,
                env={**os.environ, "DRIVERLAB_CACHE": str(locations.cache())},
                cwd="/",
                umask=0o022,
            )
        # Waited for, or it would linger as a zombie after `down`.
        threading.Thread(target=process.wait, daemon=True).start()

        def started() -> bool:
            if process.returncode is not None:
                cause = processes.obituary("The environment's first process", process.returncode, log)
                raise EnvironmentFailure(cause, "`doctor` says what this machine lacks.")
            return self.running()

        poll(started, 30, lambda: EnvironmentFailure("The environment's first process did not start."), every=0.01)
