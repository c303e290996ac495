---
- name: Show logs
  hosts: all
  gather_facts: false
  vars:
    llamawright_goal: manage
  roles:
    - llamawright.llm.plan
  tasks:
    - name: Read logs
      llamawright.llm.logs:
        service: "{{ llamawright_service | default(none) }}"
        lines: "{{ llamawright_lines | default(50) }}"
        follow: "{{ llamawright_follow | default(false) }}"
        build: "{{ llamawright_build_log | default(false) }}"
      become: "{{ ansible_facts.llamawright.become }}"
