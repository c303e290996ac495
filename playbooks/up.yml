---
# Everything slow or likely to fail happens before a running service is touched.
- name: Prepare
  hosts: all
  gather_facts: false
  tasks:
    - name: Plan every host before any is changed
      ansible.builtin.import_role:
        name: llamawright.llm.plan
      any_errors_fatal: true

    - name: Get engines and models
      ansible.builtin.include_role:
        name: llamawright.llm.prepared
      when: ansible_facts.llamawright.needs_preparing

- name: Switch
  hosts: all
  gather_facts: false
  tasks:
    - name: Switch services
      ansible.builtin.include_role:
        name: llamawright.llm.service
      when: ansible_facts.llamawright.has_work
