---
- name: Install packages
  ansible.builtin.apt:
    name: "{{ ansible_facts.llamawright.work.packages }}"
    install_recommends: false
    update_cache: true
    update_cache_retries: 2
    lock_timeout: 300
  become: "{{ ansible_facts.llamawright.become_for_packages }}"
  when:
    - ansible_facts.llamawright.work.packages | length > 0
    # A fresh host has neither the package lists nor the library that a dry run needs. The plan lists them.
    - not ansible_check_mode
  register: toolchain_install

# A toolkit's version and kernels are known only once it is there.
- name: Plan again
  ansible.builtin.include_role:
    name: llamawright.llm.plan
    tasks_from: again
  when: toolchain_install is not skipped
