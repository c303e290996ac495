---
- name: Build the engine
  llamawright.llm.build:
    builds: "{{ ansible_facts.llamawright.work.builds }}"
  become: "{{ ansible_facts.llamawright.become }}"
  when: ansible_facts.llamawright.work.builds | length > 0

- name: Put its programs on the PATH
  llamawright.llm.link_commands:
    links: "{{ ansible_facts.llamawright.work.links }}"
  become: "{{ ansible_facts.llamawright.become }}"
  when: ansible_facts.llamawright.work.links | length > 0
