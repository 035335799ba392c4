"""A volume with data that nothing is done to, beside every scenario."""

from driverlab.contracts.csi.lifecycles import Clean
from driverlab.contracts.csi.volume import Volume
from driverlab.contracts.csi.volume_set import VolumeSet


class Bystander:
    """It comes before the scenario's first volume, so it also shows what a new volume holds."""

    def __init__(self, volumes: VolumeSet) -> None:
        self.volumes, self.target = volumes, volumes.target
        self.volume: Volume | None = None
        self.clean: Clean | None = None
        self.target.before_a_volume = self.start

    @property
    def running(self) -> list[Volume]:
        return [self.volume] if self.volume and self.volume.has_pod else []

    def start(self) -> None:
        """Do nothing the second time, or where every volume is the same storage."""
        target, sample = self.target, self.target.sample
        if target.before_a_volume != self.start or sample.shared or sample.persistent_volume:
            return
        target.before_a_volume = lambda: None
        with target.lab.step("Start a bystander volume, with data"), target.about("use"):
            self.volume = self.volumes.running()
            self.clean = Clean.of(self.volume)
            self.volume.mark()
            target.bystander_ids = self.volume.volume_ids()
            # It would be in the way of a driver whose pods cannot outlast its restart, or that has room for one.
            if target.driver.csi.recreate_pods or int(target.offers.node_info.get("maxVolumesPerNode", 0)) == 1:
                self.park()
        self.volumes.reset()

    def park(self) -> None:
        """End its pod. A claim is compared at the end, under a new one."""
        for volume in self.running:
            if volume.claim:
                volume.stop()
            else:
                self.volumes.end(volume)
                self.volume = None
            self.volumes.reset()

    def observe(self) -> None:
        """Once it has lost its data it shows nothing more, and is set aside."""
        lab = self.target.lab
        for volume in self.running:
            assert self.clean
            earlier = len(lab.failures)
            volume.observe_content("bystander", {**self.clean.content, **volume.written})
            if len(lab.failures) > earlier:
                self.volume = None
                self.volumes.set_aside(volume)

    def finish(self, *, is_served: bool) -> None:
        if not self.volume:
            return
        with self.target.lab.step("The bystander holds its data, and ends"):
            if is_served and not self.volume.has_pod:
                self.volume.start().is_running()
            if is_served:
                self.observe()
            if self.volume:
                self.target.bystander_ids = []
                self.volumes.ignore_leftovers()
                self.volumes.end(self.volume)
