---
- name: Show what `up` would do
  hosts: all
  gather_facts: false
  check_mode: true
  roles:
    - llamawright.llm.plan
