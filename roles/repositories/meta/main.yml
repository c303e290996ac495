---
# Adds signed apt repositories, and the other files under /etc that the plan has.
dependencies:
  - role: llamawright.llm.base
