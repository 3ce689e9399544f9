"""Documentation of the options of the modules that start runs."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  state:
    description: What to do.
    type: str
    default: present
    choices:
      present: Run to the end. In check mode, show the plan.
      planned: Show the plan and write C(manifests.yaml) and C(images.txt), creating nothing in the cluster.
      reported: Write a run's reports again from its journal.
      cancelled: Stop a run, remove its workloads and write its reports. The journal stays.
      absent: Cancel a run, and remove its journal too.
  file:
    description: A file on the controller that holds NVCRE documents, as YAML or JSON. It is never templated.
    type: path
  definition:
    description: The same, as a mapping, a list of mappings, or YAML text.
    type: raw
  name:
    description: The run's name. Defaults to the document's, else V(certification).
    type: str
  namespace:
    description:
      - Where the pods and the journal go. Defaults to the document's, else V(gpu-readiness).
      - A missing namespace is created with Pod Security level C(privileged). An existing one is never relabelled.
    type: str
  output_dir:
    description: Folder for the reports and C(evidence/), on the host that runs the module.
    type: path
    default: readiness-report
  launcher:
    description:
      - V(job) starts each job as an Indexed Job with a headless Service, and V(trainjob) through Kubeflow Trainer.
      - V(auto) takes Trainer when it is installed and answers.
    type: str
    default: auto
  image_mirror:
    description: A registry, with an optional path, that takes the place of every image's own registry.
    type: str
  node_health:
    description:
      - A CEL expression over C(node), the Node object, or a list of them. True means that the node is unhealthy.
      - They are watched during the checks, beside the built-in rules for NotReady, lost GPUs and a new cordon.
    type: raw
  isolate:
    description:
      - Whether a failing check goes on to find the faulty nodes. V(true) if unset.
      - A workload of your own is run again only if its document asks for C(diagnose).
    type: bool
  time_budget:
    description:
      - A duration, such as V(30m), that the catalog's checks are cut to fit on a healthy cluster.
      - Pulling images and looking for faulty nodes come on top.
    type: str
  baseline:
    description: An earlier C(report.json) on the controller, whose speeds this run must keep up.
    type: path
  history_dir:
    description:
      - A folder on the controller for the history of every node and GPU. The run is added to it.
      - Speeds are then also held against each part's own past, and against that of like hardware.
    type: path
    version_added: 0.2.0
  repeat_offender_load:
    description: How long a node that has failed in separate runs must pass under load. V(1h) if unset.
    type: str
    version_added: 0.2.0
  tolerance:
    description:
      - The share by which a job may be slower than its peers or the baseline. V(0.15) if unset.
      - It is also the share by which a node may be slower in every pair. That is V(0.05) if unset.
    type: raw
  pull_timeout:
    description: How long the nodes may take to pull the images, before any job starts. V(45m) if unset.
    type: str
  start_timeout:
    description: How long a job's pods may take to start and reach each other. V(10m) if unset.
    type: str
  schedule_timeout:
    description: How long a job's pods may stay unschedulable or refused. V(20s) if unset.
    type: str
  queue_timeout:
    description: How long a job may wait in a queue. V(2h) if unset.
    type: str
"""
