---
- name: Report what runs
  hosts: all
  gather_facts: false
  vars:
    llamawright_goal: status
  roles:
    - llamawright.llm.plan
