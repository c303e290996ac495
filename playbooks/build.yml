---
- name: Build the engines
  hosts: all
  gather_facts: false
  vars:
    llamawright_goal: build
  roles:
    - llamawright.llm.engine
