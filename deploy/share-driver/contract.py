"""The Share driver's own promise, for `check`, `explore` and `replay`."""

from driverlab.contracts import CsiContract, Rule, assume, observation, operation, rule

HOLDS_DATA = Rule(
    "share.holds-data",
    "A volume holds its source's data exactly while it is allowed to.",
    "the Share driver's document",
)
SHARE, BINDING = "projectedresource.storage.openshift.io/v1alpha1/Share", "ClusterRoleBinding"


class Shares(CsiContract):
    initial_state = {"granted": True, "shared": True}

    @classmethod
    def serves(cls, state):
        return state["granted"] and state["shared"]

    @operation(when=lambda state: state["granted"], then={"granted": False})
    def revoke(self):
        self.lab.delete(self.lab.object(BINDING, self.lab.namespace))

    @operation(when=lambda state: not state["granted"], then={"granted": True})
    def grant(self):
        self.lab.apply(self.of_the_setup("ClusterRoleBinding"))

    @operation(when=lambda state: state["shared"], then={"shared": False})
    def remove(self):
        self.lab.delete(self.lab.object(SHARE, self.lab.namespace))

    @operation(when=lambda state: not state["shared"], then={"shared": True})
    def recreate(self):
        self.lab.apply(self.of_the_setup("Share"))

    @observation(within=20)
    def shared_files(self):
        data, namespace = self.of_the_setup("Secret")["stringData"], self.lab.namespace
        source = {f"secrets/{namespace}:shared/{key}": value for key, value in data.items()}
        return {"source": source, "volumes": self.files_of_volumes()}

    @rule(HOLDS_DATA, on="shared_files")
    def holds_data(seen, record):
        assume(seen.value["volumes"])
        for files in seen.value["volumes"].values():
            if Shares.serves(seen.state):
                assert files == seen.value["source"], "A volume lacks the data that its pod may read."
            else:
                assert not files, "A volume keeps data that its pod may no longer read."

    def of_the_setup(self, kind):
        return next(obj for obj in self.lab.created if obj["kind"] == kind)
