---
- name: Download the installer
  ansible.builtin.get_url:
    url: "{{ ansible_facts.llamawright.work.driver.installer.url }}"
    checksum: "sha256:{{ ansible_facts.llamawright.work.driver.installer.sha256 }}"
    dest: "{{ ansible_facts.llamawright.prefix }}/uploads/nvidia.run"
    tmp_dest: "{{ ansible_facts.llamawright.prefix }}/uploads"
    mode: "0700"

- name: Build the driver
  ansible.builtin.command:
    argv: >-
      {{ [ansible_facts.llamawright.prefix ~ '/uploads/nvidia.run']
         + ansible_facts.llamawright.work.driver.installer.arguments }}
  changed_when: true

- name: Remove the installer
  ansible.builtin.file:
    path: "{{ ansible_facts.llamawright.prefix }}/uploads/nvidia.run"
    state: absent
