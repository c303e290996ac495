---
- name: Go back to the previous release
  hosts: all
  gather_facts: false
  any_errors_fatal: true  # a host that cannot be looked at may be where the last run was
  vars:
    llamawright_goal: manage
  roles:
    - llamawright.llm.plan
  tasks:
    - name: Roll back
      llamawright.llm.control:
        verb: rollback
        service: "{{ llamawright_service | default(none) }}"
      become: "{{ ansible_facts.llamawright.become }}"
