---
# Installs a GPU's driver where it has none, and reboots where that is needed and allowed.
dependencies:
  - role: llamawright.llm.repositories
