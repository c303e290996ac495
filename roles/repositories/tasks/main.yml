---
- name: Remove apt sources of ours that clash with yours
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ ansible_facts.llamawright.work.clashing }}"
  become: "{{ ansible_facts.llamawright.become_for_packages }}"

- name: Fetch signing keys
  ansible.builtin.get_url:
    url: "{{ item.value }}"
    dest: "{{ item.key }}"
    mode: "0644"
  loop: "{{ ansible_facts.llamawright.work['keys'] | dict2items }}"
  become: "{{ ansible_facts.llamawright.become_for_packages }}"
  when: not ansible_check_mode

- name: Add apt sources
  ansible.builtin.copy:
    content: "{{ item.value }}"
    dest: "{{ item.key }}"
    mode: "0644"
  loop: "{{ ansible_facts.llamawright.work.files | dict2items }}"
  loop_control:
    label: "{{ item.key }}"
  become: "{{ ansible_facts.llamawright.become_for_packages }}"
  when: not ansible_check_mode
