import base64
import threading
from functools import partial
from types import SimpleNamespace

import pytest

from driverlab import pki
from driverlab.csi import messages as csi
from runtime.common import web
from runtime.common.certificates import Reloading
from runtime.common.serving import Refusal
from runtime.disk_driver.controller import ControllerService
from runtime.disk_driver.director import Director
from runtime.disk_driver.session import Config, Session
from runtime.vcd_simulator import accounts
from runtime.vcd_simulator.api import answer
from runtime.vcd_simulator.cloud import Cloud, Refused
from runtime.vcd_simulator.levers import levers

WRITER = {"mount": {}, "access_mode": {"mode": "SINGLE_NODE_WRITER"}}


@pytest.fixture
def vcd(tmp_path):
    """The simulator, with two VMs whose agents obey at once and make no devices."""
    cloud, account, done = Cloud(tmp_path), accounts.Account("user", "pässword", tmp_path), threading.Event()
    pki.issue("vcd", hosts=["127.0.0.1"]).save(tmp_path, "tls")
    tls = Reloading(tmp_path / "tls.crt", tmp_path / "tls.key")
    server = web.serve(0, partial(answer, cloud, account), tls=tls, host="127.0.0.1")
    pull = SimpleNamespace(**{lever.__name__: lever for lever in levers(cloud, account)})
    for vm in ("a", "b"):
        pull.set_vm(vm=vm, present=True)

    def run():
        while not done.wait(0.01):
            with cloud.changed:
                cloud.plugged = {vm: set(cloud.wanted_on(vm)) for vm in cloud.vms}
                cloud.advance()

    threading.Thread(target=run).start()
    (tmp_path / "username").write_text("user\n")
    (tmp_path / "password").write_text("pässword", encoding="utf-8")
    config = Config(f"https://127.0.0.1:{server.server_port}", accounts.ORG, accounts.VDC, "urn:cluster")
    driver = ControllerService(Director(Session(config, tmp_path, tmp_path / "tls.crt")))
    yield SimpleNamespace(cloud=cloud, pull=pull, config=config, driver=driver)
    done.set()
    server.shutdown()


def test_vmwares_own_client_lives_a_disks_life(vcd, tmp_path, monkeypatch):
    # pyvcloud writes logs into the current directory, from its import on.
    monkeypatch.chdir(tmp_path)
    from pyvcloud.vcd.client import BasicLoginCredentials, Client
    from pyvcloud.vcd.org import Org
    from pyvcloud.vcd.vapp import VApp
    from pyvcloud.vcd.vdc import VDC

    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "tls.crt"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    vcd.pull.set_password(password="password")
    client = Client(vcd.config.host, api_version="36.0")
    client.set_credentials(BasicLoginCredentials("user", accounts.ORG, "password"))
    vdc = VDC(client, resource=Org(client, resource=client.get_org()).get_vdc(accounts.VDC))

    def finish(task):
        client.get_task_monitor().wait_for_success(task, poll_frequency=0.02)
        vdc.reload()

    made = vdc.create_disk("data", 8 << 20, storage_profile_name="fast")
    finish(made.Tasks.Task[0])
    assert [(d.get("name"), d.get("sizeMb"), d.StorageProfile.get("name")) for d in vdc.get_disks()] == [
        ("data", "8", "fast")
    ]
    vapp = VApp(client, href=vdc.get_resource_href("cluster"))
    finish(vapp.attach_disk_to_vm(made.get("href"), "a"))
    assert vdc.get_disk("data").attached_vms.VmReference.get("name") == "a"
    finish(vapp.detach_disk_from_vm(made.get("href"), "a"))
    finish(vdc.delete_disk("data"))
    assert vdc.get_disks() == []


def create(vcd, size=1 << 20):
    request = csi.CreateVolumeRequest(name="d", volume_capabilities=[WRITER], capacity_range={"required_bytes": size})
    return vcd.driver.CreateVolume(request).volume


def attach(vcd, node):
    return vcd.driver.ControllerPublishVolume(
        csi.ControllerPublishVolumeRequest(volume_id="d", node_id=node, volume_capability=WRITER)
    )


def detach(vcd, node):
    return vcd.driver.ControllerUnpublishVolume(csi.ControllerUnpublishVolumeRequest(volume_id="d", node_id=node))


def delete(vcd):
    return vcd.driver.DeleteVolume(csi.DeleteVolumeRequest(volume_id="d"))


def code_of(call, *arguments):
    with pytest.raises(Refusal) as refused:
        call(*arguments)
    return refused.value.code.name


def test_the_codes_are_the_specifications(vcd):
    assert code_of(attach, vcd, "a") == "NOT_FOUND"
    urn = create(vcd).volume_context["diskID"]
    assert vcd.cloud.entities["urn:cluster"]["entity"]["status"]["persistentVolumes"] == [urn]
    assert code_of(create, vcd, 2 << 20) == "ALREADY_EXISTS"
    assert code_of(attach, vcd, "absent") == "NOT_FOUND"
    attach(vcd, "a")
    assert code_of(attach, vcd, "b") == code_of(delete, vcd) == "FAILED_PRECONDITION"


def test_an_aborted_task_is_no_success(vcd):
    vcd.pull.fail_next(operation="create", status="aborted")
    assert code_of(create, vcd) == "INTERNAL"


def test_a_hidden_vm_is_not_taken_for_a_removed_one(vcd):
    create(vcd), attach(vcd, "a")
    vcd.pull.set_right(right=accounts.VIEW_VAPP, granted=False)
    assert code_of(detach, vcd, "a") == "NOT_FOUND"
    vcd.pull.set_vm(vm="a", present=False)
    detach(vcd, "a"), delete(vcd)
    assert vcd.cloud.disks == {}


def test_an_unknown_certificate_is_refused(vcd, tmp_path):
    pki.issue("other", hosts=["127.0.0.1"]).save(tmp_path, "other")
    with pytest.raises(Refusal, match="CERTIFICATE_VERIFY_FAILED"):
        Director(Session(vcd.config, tmp_path, tmp_path / "other.crt")).names()


def test_the_simulators_state_survives_its_restart(vcd, tmp_path):
    create(vcd), attach(vcd, "a")
    assert Cloud(tmp_path).export() == vcd.cloud.export()


def test_a_session_outlasts_the_simulators_restart_until_it_is_ended(tmp_path):
    def restarted():
        return accounts.Account("user", "password", tmp_path)

    token = restarted().log_in("Basic " + base64.b64encode(f"user@{accounts.ORG}:password".encode()).decode())
    restarted().recognise(f"Bearer {token}")
    restarted().end_sessions()
    with pytest.raises(Refused, match="expired"):
        restarted().recognise(f"Bearer {token}")
