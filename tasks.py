"""The tasks of a clone, for `./lw` and `inv`."""

from devtools.tasks import benchmark, demo, lint, test
from llamawright.cli import main
from llamawright.tasks import product_tasks

namespace = product_tasks()
for each in (benchmark, demo, lint, test):
    namespace.add_task(each)

if __name__ == "__main__":
    main(namespace, "./lw")
