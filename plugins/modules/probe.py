DOCUMENTATION = """
module: probe
short_description: Read a host's hardware, system and services
description: Used by this collection's actions. Its options may change.
author: The llamawright maintainers
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.core.host.probe import answer
from ..module_utils.core.jobs import outcome_of


def main() -> None:
    module = AnsibleModule({"questions": {"type": "dict", "required": True}}, supports_check_mode=True)
    module.exit_json(**outcome_of(lambda: answer(module.params["questions"])))


if __name__ == "__main__":
    main()
