---
# Checks the llama_* variables, probes the host, and leaves the plan in ansible_facts.llamawright.
dependencies: []
