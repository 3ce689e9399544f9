---
faults:
- gpu-0001:slowpull=600
options:
  suite: site
  catalog_dir: catalog
