---
# Downloads or copies the models.
dependencies:
  - role: llamawright.llm.toolchain
