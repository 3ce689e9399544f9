---
awx_organization: Default
awx_project_branch: main
awx_project_credential: ""
awx_credentials: []
awx_provision_credentials: []
awx_approval_seconds: 72000
awx_recheck_hours: 6
awx_recheck_enabled: false
