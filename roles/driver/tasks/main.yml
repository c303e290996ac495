---
- name: See to the GPU driver
  ansible.builtin.include_tasks:
    file: driver.yml
    apply:
      become: "{{ ansible_facts.llamawright.become_for_packages }}"
  when:
    - ansible_facts.llamawright.needs_driver
    - not ansible_check_mode
