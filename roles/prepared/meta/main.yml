---
# Everything up to the switch.
dependencies:
  - role: llamawright.llm.engine
  - role: llamawright.llm.model
