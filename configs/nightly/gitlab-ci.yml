# For a scheduled pipeline. The shell runner is the controller, and needs vmtax, vmtax-nightly and
# an SSH key for the lab host.
l1tf:
  tags: [vmtax]
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: lab1
  timeout: 8h
  variables:
    VMTAX_CONNECT: qemu+ssh://root@lab1/system
  script:
    # The store is the history, so it must outlast the job's directory.
    - VMTAX_STORE=$HOME/vmtax/lab1.db vmtax-nightly results l1tf --yes --budget 6h
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/check.xml
