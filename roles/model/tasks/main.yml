---
- name: Get the model
  llamawright.llm.fetch_models:
    models: "{{ ansible_facts.llamawright.work.models }}"
  become: "{{ ansible_facts.llamawright.become }}"
  when: ansible_facts.llamawright.work.models | length > 0
