# Sends the adapter in adapter/ through the gate. A pull request gets the report as a comment, and
# fails if the pack is rejected. A merge to main lets a passing pack become production.
#
# Copy it to .github/workflows/, and give the repository these:
#   the secret PACKGATE_TOKEN       packgate token create ci --scope submit --scope read
#   the variable PACKGATE_URL       where the server is
#   the variable PACKGATE_PACKAGE   where pip finds packgate: a git URL or a wheel's URL
name: Gate

on:
  pull_request:
    paths: [adapter/**]
  push:
    branches: [main]
    paths: [adapter/**]

permissions:
  contents: read
  pull-requests: write

concurrency: gate-${{ github.ref }}

jobs:
  gate:
    # A fork's pull request gets no secrets, and so cannot reach the server.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    # Values reach the shell only as variables, and the report only as a file. So neither can run as code.
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
          persist-credentials: false

      - name: Install packgate
        env:
          PACKAGE: ${{ vars.PACKGATE_PACKAGE }}
        run: pipx install "$PACKAGE"

      - name: Push
        env:
          PACKGATE_URL: ${{ vars.PACKGATE_URL }}
          PACKGATE_TOKEN: ${{ secrets.PACKGATE_TOKEN }}
          PROMOTE: ${{ github.event_name == 'push' && '--promote' || '--no-promote' }}
        # The log gets no model's output, since Actions reads some lines of a log as commands.
        run: packgate push adapter "$PROMOTE" --markdown "$RUNNER_TEMP/report.md" > /dev/null

      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          report="$RUNNER_TEMP/report.md"
          test -f "$report" || echo "The gate reached no verdict. The step Push says why." > "$report"
          cat "$report" >> "$GITHUB_STEP_SUMMARY"
          if [ -n "$PULL_REQUEST" ]; then
            gh pr comment "$PULL_REQUEST" --body-file "$report"
          fi
