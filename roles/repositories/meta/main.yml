---
# Adds signed apt repositories.
dependencies:
  - role: llamawright.llm.base
