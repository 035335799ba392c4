"""driverlab's tasks, and the developers' own."""

from development import tasks as development
from driverlab.tasks import collection
from driverlab.tasks.program import run

namespace = collection()
for each in development.TASKS:
    namespace.add_task(each)

if __name__ == "__main__":
    run(namespace, "./inv")
