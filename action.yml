name: patchbot
description: Carries patch series to new upstream releases, and opens a pull request for each.
branding:
  icon: git-pull-request
  color: green

inputs:
  token:
    description: The token for pushes and pull requests. An App's token lets CI start on them without approval.
    default: ${{ github.token }}
  directory:
    description: The folder that holds patchbot.yaml.
    default: .
  pull-request:
    description: The number of a pull request to check, instead of looking for new releases.
    default: ""
  fix:
    description: With pull-request, repair its patches whoever opened it. Without it, forge.fix and comments decide.
    default: "false"
  fork:
    description: Push to the token's own fork, and open the pull requests from there.
    default: "false"
  dry-run:
    description: Print the pull requests and write nothing.
    default: "false"
  verify:
    description: Run the verify and resolve_with commands, write nothing, and set the verdicts output. Give it a read-only token.
    default: "false"
  verdicts:
    description: The verdicts output of a job that verified.
    default: ""
  cache:
    description: Keep fetched upstreams, and what was found for each series, between runs. Turn it off in a job that takes verdicts.
    default: "true"

outputs:
  pull-requests:
    description: The numbers of patchbot's open pull requests, as a JSON array.
    value: ${{ steps.run.outputs.pull-requests }}
  needs-person:
    description: Whether any series needs a person, as true or false.
    value: ${{ steps.run.outputs.needs-person }}
  verdicts:
    description: The results of verify, each bound to the content that it ran on.
    value: ${{ steps.run.outputs.verdicts }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install patchbot
      shell: bash
      working-directory: ${{ runner.temp }} # Python would import from the checkout.
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # This Python looks for libpython in the hosted runners' tool cache, which lies elsewhere on other machines.
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv patchbot
        patchbot/bin/pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    # A job that ran upstream's code may have tampered with the cache, so the job that trusts its verdicts takes none,
    # and no other job's key starts like its own. A job that looks at a pull request neither takes nor leaves one.
    - id: cache
      if: inputs.cache == 'true' && inputs.verdicts == '' && inputs.pull-request == ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/patchbot-cache
        key: patchbot-verify=${{ inputs.verify == 'true' }}-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: patchbot-verify=${{ inputs.verify == 'true' }}-${{ github.job }}-

    - id: run
      name: Run patchbot
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        GITHUB_TOKEN: ${{ inputs.token }}
        PATCHBOT_CACHE: ${{ runner.temp }}/patchbot-cache
        PULL_REQUEST: ${{ inputs.pull-request }}
        FIX: ${{ inputs.fix }}
        FORK: ${{ inputs.fork }}
        DRY_RUN: ${{ inputs.dry-run }}
        VERIFY: ${{ inputs.verify }}
        VERDICTS: ${{ inputs.verdicts }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        patchbot="$RUNNER_TEMP/patchbot/bin/patchbot"
        verdicts="$RUNNER_TEMP/patchbot-verdicts.json"
        options=()
        if [[ -n $PULL_REQUEST ]]; then options+=(--pr "$PULL_REQUEST"); fi
        if [[ $FIX == true ]]; then options+=(--fix); fi
        if [[ $FORK == true ]]; then options+=(--fork); fi
        if [[ $DRY_RUN == true ]]; then options+=(--dry-run); fi
        if [[ $VERIFY == true ]]; then
          options+=(--dry-run --verify --save-verdicts "$verdicts")
        elif [[ -n $VERDICTS ]]; then
          printf '%s' "$VERDICTS" >"$verdicts"
          options+=(--verdicts "$verdicts")
        fi

        status=0
        "$patchbot" run "${options[@]}" || status=$?
        if [[ $VERIFY == true && -f $verdicts ]]; then echo "verdicts=$(<"$verdicts")" >>"$GITHUB_OUTPUT"; fi
        "$patchbot" cache --prune >/dev/null
        exit "$status"

    # Also after a failure: one series may fail in every run, and a run that is out of quota goes on from the cache.
    - if: ${{ !cancelled() && steps.cache.outputs.cache-primary-key }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/patchbot-cache
        key: ${{ steps.cache.outputs.cache-primary-key }}
