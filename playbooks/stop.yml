---
- name: Stop services
  hosts: all
  gather_facts: false
  vars:
    llamawright_goal: manage
  roles:
    - llamawright.llm.plan
  tasks:
    - name: Stop
      llamawright.llm.control:
        verb: stop
        service: "{{ llamawright_service | default(none) }}"
      become: "{{ ansible_facts.llamawright.become }}"
