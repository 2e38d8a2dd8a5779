# The job leaves the proposed files first, so that hpp and its rules come from the target branch.
hpp-attested:
  stage: @STAGE@
  needs: []
  image: python:3.13
  inherit:
    default: [tags]
  rules:
    - if: @WHEN@
  variables:
    GIT_DEPTH: "0"
    GIT_STRATEGY: clone
  script:
    - |
      set -eu
      target=@TARGET@
      requirement=@SOURCE@
      git fetch --quiet --no-tags origin "refs/heads/$target"
      git checkout --quiet --force --detach FETCH_HEAD
      git clean --quiet -ffdx
      venv=$(mktemp -d)
      python3 -I -m venv "$venv"
      "$venv/bin/pip" install --quiet "$requirement"
      PATH="$venv/bin:$PATH"
      hpp benchmark -k 3
      hpp attest fetch origin
      hpp attest verify --range "HEAD..$CI_COMMIT_SHA"
