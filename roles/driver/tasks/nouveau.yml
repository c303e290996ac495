---
- name: Block nouveau, in the initramfs too
  block:
    - name: Block nouveau
      ansible.builtin.copy:
        src: nouveau.conf
        dest: /etc/modprobe.d/llamawright-nouveau.conf
        mode: "0644"

    - name: Update the initramfs
      ansible.builtin.command: update-initramfs -u -k all
      changed_when: true
  rescue:
    # So that the next run tries both again
    - name: Unblock nouveau
      ansible.builtin.file:
        path: /etc/modprobe.d/llamawright-nouveau.conf
        state: absent

    - name: Stop
      ansible.builtin.fail:
        msg: "update-initramfs failed; check the room in /boot. {{ ansible_failed_result.stderr | default('') }}"
