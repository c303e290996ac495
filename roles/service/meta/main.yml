---
# Switches each service to its planned release, or leaves it as it was.
dependencies:
  - role: llamawright.llm.prepared
