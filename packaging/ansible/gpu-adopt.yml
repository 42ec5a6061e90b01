# Installs and enables pam_gpu_adopt, and fails on a node where `gpu-adopt doctor` finds a fault.
#   ansible-playbook -i INVENTORY gpu-adopt.yml -e gpu_adopt_enforce=false    # only log
#   ansible-playbook -i INVENTORY gpu-adopt.yml
# It expects the packages of scripts/package in a repository that the nodes use.
- name: Confine SSH logins to their jobs
  hosts: compute
  become: true
  serial: [1, "25%"]
  max_fail_percentage: 0
  vars:
    gpu_adopt_admins: [sudo, wheel]
    gpu_adopt_enforce: true
    gpu_adopt_packages:
      Debian: [libpam-gpu-adopt, gpu-adopt-slurm-query]
      RedHat: [pam_gpu_adopt, pam_gpu_adopt-slurm-query]

  tasks:
    - name: Install the packages
      ansible.builtin.package:
        name: "{{ gpu_adopt_packages[ansible_facts.os_family] }}"

    # Ansible's own account has to be in one of these groups, or its next login is refused.
    - name: List the groups of the account that logs in
      become: false
      ansible.builtin.command: id --name --groups
      register: own_groups
      changed_when: false
      check_mode: false

    - name: Make sure that it still can
      ansible.builtin.assert:
        that: own_groups.stdout.split() | intersect(gpu_adopt_admins + ["root"]) | length > 0
        fail_msg: Add one of this account's groups to gpu_adopt_admins.

    - name: Write the settings
      ansible.builtin.copy:
        dest: /etc/security/gpu-adopt.conf
        content: |
          admins = {{ gpu_adopt_admins | join(", ") }}
          enforce = {{ gpu_adopt_enforce | bool | ternary("yes", "no") }}
        owner: root
        group: root
        mode: "0644"

    - name: Enable the module
      ansible.builtin.command: gpu-adopt enable --yes
      register: enabled
      changed_when: "'Wrote' in enabled.stdout"

    - name: Check the node
      ansible.builtin.command: gpu-adopt doctor
      changed_when: false
