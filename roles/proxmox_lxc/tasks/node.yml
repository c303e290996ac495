---
# The node's part may restart the container.
- name: Wait for requests in flight
  llamawright.llm.drain:
  become: "{{ ansible_facts.llamawright.become }}"

- name: Do the node's part
  delegate_to: "{{ ansible_facts.llamawright.node }}"
  vars:
    llamawright_on_node: true
  block:
    - name: Plan for the node
      ansible.builtin.import_role:
        name: llamawright.llm.plan
        tasks_from: again

    - name: Give the node its driver and tuning
      ansible.builtin.import_role:
        name: llamawright.llm.tuning

    - name: Create or change the container
      llamawright.llm.shape_container:
        wanted: "{{ ansible_facts.llamawright.work.container }}"
      when: ansible_facts.llamawright.work.container is not none

- name: Look at the container
  ansible.builtin.include_role:
    name: llamawright.llm.plan
    tasks_from: container
  vars:
    plan_just_started: true

- name: Get what the plan lacks
  ansible.builtin.include_role:
    name: llamawright.llm.plan
    tasks_from: access
  when: ansible_facts.llamawright.lacks is not none
