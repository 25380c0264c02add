name: gradlint
description: Find NaN gradients in PyTorch, JAX, TensorFlow and Keras code without running it.
branding:
  icon: trending-down
  color: red

inputs:
  paths:
    description: Files and directories to check, one on each line.
    default: "."
  args:
    description: More options for `gradlint check`, split at white space. No shell reads them.
    default: ""
  new-from-rev:
    description: A branch, tag or commit. Only findings that are new since then are reported.
    default: ""
  output-format:
    description: One of github, sarif, full, concise, json, gitlab, rdjson and lsp.
    default: github
  output-file:
    description: A file for the report, in place of the log.
    default: ""
  working-directory:
    description: The directory to run in.
    default: "."
  python-version:
    description: The Python that runs gradlint, 3.11 or newer. It need not be the project's own.
    default: "3.13"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      name: Install gradlint
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # Away from the folder that it was built for, as in a container or on a self-hosted runner,
        # this Python cannot find its own libpython. The job's later steps keep their own path.
        if [[ $RUNNER_OS == Linux ]]; then
          export LD_LIBRARY_PATH=${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
          echo "libraries=$LD_LIBRARY_PATH" >> "$GITHUB_OUTPUT"
        fi
        environment=$(mktemp -d "$RUNNER_TEMP/gradlint.XXXXXX")
        # -I keeps a venv.py or pip.py in the checked project from being imported.
        "$PYTHON" -I -m venv "$environment"
        scripts=$environment/bin
        if [[ $RUNNER_OS == Windows ]]; then scripts=$environment/Scripts; fi
        "$scripts/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "gradlint=$scripts/gradlint" >> "$GITHUB_OUTPUT"

    # Inputs arrive as environment variables, so that they are never read as shell code.
    - name: Run gradlint
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GRADLINT: ${{ steps.install.outputs.gradlint }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_NEW_FROM_REV: ${{ inputs.new-from-rev }}
        INPUT_OUTPUT_FORMAT: ${{ inputs.output-format }}
        INPUT_OUTPUT_FILE: ${{ inputs.output-file }}
      run: |
        # With no delimiter to find, read takes all of its input and then returns 1.
        read -r -d '' -a options <<< "$INPUT_ARGS" || true
        IFS=$'\r\n' read -r -d '' -a paths <<< "$INPUT_PATHS" || true
        if [[ -n $INPUT_OUTPUT_FILE ]]; then options+=("--output-file=$INPUT_OUTPUT_FILE"); fi
        if [[ -n $INPUT_NEW_FROM_REV ]]; then
          revision=$INPUT_NEW_FROM_REV
          has_base() { git merge-base --end-of-options HEAD "$revision" > /dev/null 2>&1; }
          fetch() { git fetch --quiet --no-tags --no-recurse-submodules "$@"; }
          # By default actions/checkout fetches one commit, and no other branch.
          if ! has_base && [[ $(git rev-parse --is-shallow-repository) == true ]]; then
            fetch --unshallow origin "$(git rev-parse HEAD)"
          fi
          if ! has_base; then
            fetch --end-of-options origin "${revision#origin/}"
            revision=FETCH_HEAD
          fi
          options+=("--new-from-rev=$revision")
        fi
        "$GRADLINT" check "--output-format=$INPUT_OUTPUT_FORMAT" "${options[@]}" -- "${paths[@]}"
