"""The code behind plugins/: it runs inside Ansible, on the controller."""
