DOCUMENTATION = """
module: operate
short_description: Do one piece of work on a host
description: Used by this collection's actions. Its options may change.
author: The llamawright maintainers
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.core.jobs import outcome_of
from ..module_utils.core.operations import NAMES, perform


def main() -> None:
    options = {
        "name": {"type": "str", "required": True, "choices": NAMES},
        "prefix": {"type": "str", "required": True},
        "request": {"type": "dict", "required": True},
        "secrets": {"type": "str", "no_log": True},
    }
    module = AnsibleModule(options, supports_check_mode=True, no_log=True)
    module.exit_json(**outcome_of(lambda: perform(**module.params)))


if __name__ == "__main__":
    main()
