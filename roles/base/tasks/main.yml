---
- name: Prepare the prefix
  llamawright.llm.claim:
    additions: "{{ ansible_facts.llamawright.work.additions }}"
  become: "{{ ansible_facts.llamawright.become }}"
  when: ansible_facts.llamawright.has_work
