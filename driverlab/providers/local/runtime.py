"""A node's container runtime: containerd's configuration, and the OCI runtime beneath it."""

from typing import Any

import tomli_w

from driverlab.images import shell
from driverlab.providers.local.addresses import REGISTRY
from driverlab.toolchain import conda, releases, services

UNLIMITED = "runtime-without-limits"
# crun makes no cgroup. Under cgroup v2 this gives each container a plain one, which needs no controller, so
# that all its processes end with it even where it shares the node's PID namespace.
_CRUN_SCRIPT = """#!/bin/sh
verb= id= last=
for last; do
    case $last in
        create|exec|kill|delete) verb=${verb:-$last} ;;
        --all) verb=$verb-all ;;
        */*) ;;
        *) [ ${#last} = 64 ] && id=${id:-$last} ;;
    esac
done
cgroup=/sys/fs/cgroup/containers/$id
signal() {
    while read -r pid; do kill "-$1" "$pid"; done <"$cgroup/cgroup.procs"
}
if [ -n "$id" ] && [ -e /sys/fs/cgroup/cgroup.procs ]; then
    case $verb in
        create) mkdir -p "$cgroup" && echo 0 >"$cgroup/cgroup.procs" ;;
        exec) echo 0 >"$cgroup/cgroup.procs" ;;
        kill-all) [ "$last" = 9 ] && echo 1 >"$cgroup/cgroup.kill" || signal "$last" ;;
        delete) for _ in 1 2 3 4 5; do rmdir "$cgroup" || [ ! -d "$cgroup" ] && break; signal 9; usleep 20000; done ;;
    esac 2>/dev/null
fi
exec crun --cgroup-manager=disabled "$@"
"""
# runc does without a cgroup only if the bundle names none, and sets no limit. It ignores keys that it does not know.
_RUNC_SCRIPT = r"""#!/bin/sh
before=
for word; do
    if [ "$before" = --bundle ]; then
        sed -i -E 's/([{,]")(cgroupsPath":"|(cpu|memory|pids|blockIO|unified)":[{]|hugepageLimits":[[])/\1no-\2/g' \
            "$word/config.json"
    fi
    before=$word
done
exec runc --rootless=true "$@"
"""


def oci_runtime(*, limits: bool, unified: bool) -> str:
    """crun starts containers faster. But conda-forge's lacks the eBPF that limits take under cgroup v2."""
    is_packaged = services.is_packaged(conda.host_architecture())
    has_crun = releases.own_program("crun") or (is_packaged and not releases.own_program("runc"))
    return "crun" if has_crun and not (limits and unified) else "runc"


def unlimited_script(runtime: str) -> str:
    return {"crun": _CRUN_SCRIPT, "runc": _RUNC_SCRIPT}[runtime]


def files(containerd: int, runtime: str, *, limits: bool) -> dict[str, str]:
    """For that major version of containerd. Every registry's mirror is the environment's own."""
    mirror = f"http://{REGISTRY[0]}:{REGISTRY[1]}"
    options = {"BinaryName": runtime if limits else UNLIMITED, "NoNewKeyring": True}
    runtimes = {"runc": {"runtime_type": "io.containerd.runc.v2", "options": options}}
    common = {"restrict_oom_score_adj": True, "disable_apparmor": True, "disable_hugetlb_controller": True}
    if containerd == 1:
        cri: dict[str, Any] = {
            **common,
            "sandbox_image": shell.PAUSE,
            "disable_cgroup": not limits and runtime == "crun",
            "cni": {"bin_dir": "/usr/bin"},
            "containerd": {"discard_unpacked_layers": True, "runtimes": runtimes},
            "registry": {"mirrors": {"*": {"endpoint": [mirror]}}},
        }
        config = {"version": 2, "plugins": {"io.containerd.grpc.v1.cri": cri}}
        return {"/etc/containerd/config.toml": tomli_w.dumps(config)}
    plugins = {
        # The CNI plugins are linked into containerd's default directory, whose setting has changed its name.
        "io.containerd.cri.v1.runtime": {**common, "containerd": {"runtimes": runtimes}},
        "io.containerd.cri.v1.images": {
            "pinned_images": {"sandbox": shell.PAUSE},
            "discard_unpacked_layers": True,
            "use_local_image_pull": True,
            "registry": {"config_path": "/etc/containerd/certs.d"},
        },
    }
    hosts = {"host": {mirror: {"capabilities": ["pull", "resolve"]}}}
    return {
        "/etc/containerd/config.toml": tomli_w.dumps({"version": 3, "plugins": plugins}),
        "/etc/containerd/certs.d/_default/hosts.toml": tomli_w.dumps(hosts),
    }
