---
- name: Restart services
  hosts: all
  gather_facts: false
  vars:
    llamawright_goal: manage
  roles:
    - llamawright.llm.plan
  tasks:
    - name: Restart
      llamawright.llm.control:
        verb: restart
        service: "{{ llamawright_service | default(none) }}"
      become: "{{ ansible_facts.llamawright.become }}"
