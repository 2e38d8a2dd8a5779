# Written by `hpp install --host github`. Make the job `attested` a required status check.
#
# With pull_request_target this file, the checkout and so hpp itself come from the target branch.
# The pull request is fetched as data. Never add a step that checks it out or runs its code.
name: hpp

on:
  pull_request_target:
    types: [opened, synchronize, reopened, edited]
    branches: [@TARGET@]
  merge_group:
    branches: [@TARGET@]

permissions:
  contents: read

jobs:
  attested:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    env:
      HPP_SOURCE: @SOURCE@
      HEAD_SHA: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: @TARGET@
          fetch-depth: 0
      - name: Install hpp
        run: |
          : "${HPP_SOURCE:?set the repository variable HPP_SOURCE to a git URL or a wheel of hpp}"
          python3 -I -m venv "$RUNNER_TEMP/hpp"
          "$RUNNER_TEMP/hpp/bin/pip" install --quiet "$HPP_SOURCE"
          echo "$RUNNER_TEMP/hpp/bin" >> "$GITHUB_PATH"
      - name: Prove that its guards work
        run: hpp benchmark -k 3
      - name: Check that approvers signed all that this brings
        run: |
          git fetch --quiet --no-tags origin "$HEAD_SHA"
          hpp attest fetch origin
          hpp attest verify --range "HEAD..$HEAD_SHA" --summary "$GITHUB_STEP_SUMMARY"
