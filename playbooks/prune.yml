---
- name: Remove what nothing uses
  hosts: all
  gather_facts: false
  vars:
    llamawright_goal: manage
  roles:
    - llamawright.llm.plan
  tasks:
    - name: Prune
      llamawright.llm.clean:
        verb: prune
        models: "{{ llamawright_remove_models | default(false) }}"
        keep_services: "{{ llamawright_keep_services | default(false) }}"
      become: "{{ ansible_facts.llamawright.become }}"
