"""What runs on a GPU host itself: with nothing but Ansible's own utilities, for Python 3.9 and later."""
