---
# Installs the apt packages in packages_names, and removes none unless packages_may_replace is true.
dependencies: []
