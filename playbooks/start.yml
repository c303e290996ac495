---
- name: Start services
  hosts: all
  gather_facts: false
  vars:
    llamawright_goal: manage
  roles:
    - llamawright.llm.plan
  tasks:
    - name: Start
      llamawright.llm.control:
        verb: start
        service: "{{ llamawright_service | default(none) }}"
      become: "{{ ansible_facts.llamawright.become }}"
