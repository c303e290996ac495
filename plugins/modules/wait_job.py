DOCUMENTATION = """
module: wait_job
short_description: Wait a while for detached work
description: Used by this collection's actions. Its options may change.
author: The llamawright maintainers
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.core.jobs import outcome_of, wait


def main() -> None:
    options = {"job": {"type": "str", "required": True}, "seconds": {"type": "float", "required": True}}
    module = AnsibleModule(options, no_log=True)
    module.exit_json(**outcome_of(lambda: wait(**module.params)))


if __name__ == "__main__":
    main()
