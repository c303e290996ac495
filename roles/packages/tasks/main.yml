---
- name: Install packages
  ansible.builtin.apt:
    name: "{{ packages_names }}"
    install_recommends: false
    fail_on_autoremove: "{{ not packages_may_replace | default(false) }}"
    update_cache: true
    update_cache_retries: 2
    lock_timeout: 300
  become: "{{ ansible_facts.llamawright.become_for_packages }}"
  register: packages_result
  failed_when: packages_result is failed and 'remove is disabled' not in packages_result.stderr | default('')

- name: Keep the owner's packages
  ansible.builtin.fail:
    msg: >-
      apt would remove {{ packages_result.stdout | regex_search('(?<=be REMOVED:)(?:\n .*)+') | default('some', true) | split | join(', ') }}
      to install {{ packages_names | join(', ') }}. If you can do without that, remove it, and run this again.
  when: packages_result.rc | default(0) != 0
