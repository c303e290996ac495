---
- name: A reboot is due
  ansible.builtin.fail:
    msg: "{{ ansible_facts.llamawright.reboot }}. Not rebooting: {{ ansible_facts.llamawright.no_reboot }}."
  when: ansible_facts.llamawright.no_reboot is not none

- name: Keep the reason
  ansible.builtin.set_fact:
    reboot_reason: "{{ ansible_facts.llamawright.reboot }}"

- name: Wait for requests in flight
  llamawright.llm.drain:
  become: "{{ ansible_facts.llamawright.become }}"

- name: Reboot the host
  ansible.builtin.reboot:
    msg: llamawright is setting up a GPU
  become: "{{ ansible_facts.llamawright.become_for_packages }}"
  throttle: 1

- name: Look at the rebooted host
  ansible.builtin.include_role:
    name: llamawright.llm.plan
    tasks_from: again

- name: The reboot did not help
  ansible.builtin.fail:
    msg: "{{ ansible_facts.llamawright.reboot }}."
  when: ansible_facts.llamawright.reboot == reboot_reason
