---
faults: []
options:
  suite: site
  catalog_dir: catalog
