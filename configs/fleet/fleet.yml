# Runs a study on every host of an inventory, and makes one store and one report of them.
#     ansible-playbook -i hosts.ini --forks 20 fleet.yml -e study=l1tf -e consent=true
# docs/lab-hosts.md has the variables. vmtax runs here and drives each host over SSH.
- name: Run a study on each host
  hosts: all
  gather_facts: false
  vars:
    consent: false
    options: ""
    results: "fleet-results"
    vmtax: vmtax
    here: "{{ lookup('ansible.builtin.env', 'PWD') }}"
    own: "{{ hostvars[inventory_hostname] }}"
    address: "{{ own.ansible_host | default(inventory_hostname) }}"
    key_file: "{{ own.ansible_ssh_private_key_file | default(own.ansible_private_key_file | default('')) }}"
    uri: >-
      qemu+ssh://{{ own.ansible_user ~ '@' if own.ansible_user is defined else ''
      }}{{ '[' ~ address ~ ']' if ':' in address else address
      }}{{ ':' ~ own.ansible_port if own.ansible_port is defined else ''
      }}/system{{ '?keyfile=' ~ key_file | expanduser | urlencode if key_file else '' }}
    store: "{{ directory }}/{{ inventory_hostname | replace('/', '_') }}.db"
  tasks:
    - name: Require a study
      ansible.builtin.assert:
        that: study is defined
        fail_msg: Name the study, as in -e study=l1tf.
        quiet: true
      run_once: true

    - name: Name a directory for this play
      ansible.builtin.set_fact:
        directory: "{{ [here, results, now(utc=true, fmt='%Y%m%dT%H%M%SZ')] | path_join }}"
      run_once: true

    - name: Make it
      ansible.builtin.file:
        path: "{{ directory }}"
        state: directory
        mode: "0755"
      delegate_to: localhost
      become: false
      run_once: true

    - name: Run the study
      ansible.builtin.command:
        cmd: >-
          {{ vmtax | quote }} run --connect {{ uri | quote }} --store {{ store | quote }}
          {{ '--yes' if consent | bool else '' }} {{ options }} -- {{ study | quote }}
        chdir: "{{ here }}"
      delegate_to: localhost
      become: false
      register: outcome
      failed_when: false

    - name: Keep what it said
      ansible.builtin.copy:
        content: "{{ outcome.stderr | default(outcome.msg) }}\n"
        dest: "{{ store | splitext | first }}.log"
        mode: "0644"
      delegate_to: localhost
      become: false

    - name: Note how it ended
      ansible.builtin.set_fact:
        measured: "{{ [store] if 'This is run ' in outcome.stderr | default('') else [] }}"
        trouble: >-
          {{ [] if outcome.rc == 0 else [inventory_hostname ~
             (' IS NOT RESTORED' if outcome.rc == 4 else ' ended with status ' ~ outcome.rc) ~ ': ' ~
             (outcome.stderr_lines | default([]) or [outcome.msg]) | map('trim') | join(' ')
             | regex_replace('^(.* )?vmtax: ', '')] }}

    - name: Merge and report
      run_once: true
      delegate_to: localhost
      become: false
      vars:
        stores: "{{ ansible_play_hosts | map('extract', hostvars, 'measured') | flatten }}"
        troubles: "{{ ansible_play_hosts | map('extract', hostvars, 'trouble') | flatten }}"
      block:
        - name: Merge the stores, and write the page
          ansible.builtin.command:
            argv: "{{ [vmtax] + item + stores }}"
            chdir: "{{ directory }}"
          loop:
            - [import, --store, ../fleet.db]
            - [report, --format, html, --output, report.html]
            - [report, --format, json, --output, report.json]
            - [report]
          register: written
          when: stores | length > 0

        - name: Write the report
          ansible.builtin.copy:
            content: |
              {% for line in troubles %}
              {{ line }}
              {% endfor %}
              {{ written.results[-1].stdout | default('No host was measured.') }}
            dest: "{{ directory }}/report.txt"
            mode: "0644"

        - name: Tell where it is, and of each host that had trouble
          ansible.builtin.assert:
            that: troubles | length == 0
            success_msg: "See {{ directory }}/report.txt"
            fail_msg: "{{ troubles + ['See ' ~ directory ~ '/report.txt'] }}"
