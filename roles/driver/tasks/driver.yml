---
- name: Install the driver's packages
  ansible.builtin.include_role:
    name: llamawright.llm.packages
  vars:
    packages_names: "{{ item }}"
    packages_may_replace: true # another driver's libraries; this step has the owner's consent
  loop: "{{ ansible_facts.llamawright.work.driver_packages }}"

- name: Run NVIDIA's installer
  ansible.builtin.include_tasks: installer.yml
  when: ansible_facts.llamawright.work.driver.installer is not none

# This is where a module that DKMS failed to build shows.
- name: Look at the driver again
  ansible.builtin.include_role:
    name: llamawright.llm.plan
    tasks_from: again

# Only now that there is a driver to take its place
- name: Block nouveau
  ansible.builtin.include_tasks: nouveau.yml
  when: ansible_facts.llamawright.work.driver.block_nouveau

- name: Load the driver
  ansible.builtin.command: modprobe --all nvidia nvidia-uvm
  changed_when: true
  when: ansible_facts.llamawright.work.driver.load

- name: Reboot
  ansible.builtin.include_role:
    name: llamawright.llm.reboot
  when: ansible_facts.llamawright.work.driver.reboot is not none
