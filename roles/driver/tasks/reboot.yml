---
- name: A reboot is due
  ansible.builtin.fail:
    msg: "{{ ansible_facts.llamawright.work.driver.reboot }}. Not rebooting: {{ ansible_facts.llamawright.no_reboot }}."
  when: ansible_facts.llamawright.no_reboot is not none

- name: Reboot the host
  ansible.builtin.reboot:
    msg: llamawright is loading a GPU driver

- name: Look at the rebooted host
  ansible.builtin.include_role:
    name: llamawright.llm.plan
    tasks_from: again

- name: The reboot did not help
  ansible.builtin.fail:
    msg: "{{ ansible_facts.llamawright.work.driver.reboot }}."
  when: ansible_facts.llamawright.work.driver.reboot is not none
