---
namespace: llamawright
name: llm
version: 0.1.0
readme: README.md
description: Build llama.cpp from source and run it as a verified service
authors:
  - The llamawright maintainers
tags: [linux, application]
build_ignore:
  - .*
  - devtools
  - inventory/local
  - src/ansible_collections
  - tests
