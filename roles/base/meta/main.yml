---
# Makes the prefix, and records what the other roles are about to add.
dependencies:
  - role: llamawright.llm.plan
