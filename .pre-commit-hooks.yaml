# --force-exclude: pre-commit names each file, which would otherwise bypass the project's excludes.
# require_serial: gradlint has its own worker processes, and follows imports from file to file.
- id: gradlint
  name: gradlint
  description: Find NaN gradients in PyTorch, JAX, TensorFlow and Keras code.
  entry: gradlint check --force-exclude
  language: python
  types_or: [python, jupyter]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"

- id: gradlint-fix
  name: gradlint --fix
  description: Apply gradlint's safe fixes, and report what is left.
  entry: gradlint check --force-exclude --fix
  language: python
  types_or: [python, jupyter]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
