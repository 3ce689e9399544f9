---
# For ansible-test. Modules run on the controller, except _host_info and _join, whose Python 3.9 a unit test checks.
modules:
  python_requires: controller
