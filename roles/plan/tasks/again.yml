---
- name: Plan from a fresh look
  llamawright.llm.plan:
    goal: "{{ llamawright_goal | default('up') }}"
  become: "{{ ansible_facts.llamawright.become }}"
