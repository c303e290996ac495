---
# Builds the engines.
dependencies:
  - role: llamawright.llm.toolchain
