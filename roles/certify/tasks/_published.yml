---
- name: Write the reports, and hand them on whatever happens
  block:
    - name: Call the module
      ansible.builtin.import_tasks: _certification.yml

  always:
    # AWX hands artifacts to later jobs as extra variables, so the name must be no variable's of ours.
    - name: Leave a summary as the job's artifact
      ansible.builtin.set_stats:
        aggregate: false
        data:
          readiness_gpu: "{{ certify_result | dict2items | selectattr('key', 'in', _certify_artifacts) | items2dict }}"

    - name: Publish the reports with your own tasks
      ansible.builtin.include_tasks: "{{ certify_publish_tasks | expanduser | realpath }}"
      vars:
        certify_publish_dir: "{{ certify_output_dir | expanduser | realpath }}"
      when: certify_publish_tasks | length > 0 and certify_publish_tasks | expanduser is file and not ansible_check_mode
