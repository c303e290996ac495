---
- name: Build the engine
  llamawright.llm.build:
    builds: "{{ ansible_facts.llamawright.work.builds }}"
  become: "{{ ansible_facts.llamawright.become }}"
  when: ansible_facts.llamawright.work.builds | length > 0
