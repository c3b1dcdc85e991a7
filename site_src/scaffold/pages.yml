# Checks the evidence on every pull request, and publishes the site from the default branch.
# In the repository's settings, set Pages > Source to "GitHub Actions".
name: Kernel evidence

on:
  push:
  pull_request:
  workflow_dispatch:

env:
  # What pip should install: git+https://HOST/OWNER/kernel-evidence@COMMIT, or a wheel.
  # It stands here because a fork's pull request cannot read the repository's variables.
  KERNEL_EVIDENCE_SOURCE: ""
  # The project's folder in the repository.
  KERNEL_EVIDENCE_FOLDER: "."

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
        working-directory: ${{ env.KERNEL_EVIDENCE_FOLDER }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2 # a pull request's merge commit, and its parents
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install kernel-evidence
        run: pip install "${KERNEL_EVIDENCE_SOURCE:?Fill it in at the top of this workflow}"
      - name: Verify the evidence
        run: collect verify --fetch
      - name: List the findings
        # Bad news that has been merged is published like any other.
        if: github.event_name != 'pull_request'
        run: collect audit
      - name: Fail if a stored run has changed
        if: github.event_name == 'pull_request'
        # Add --require-signature once allowed_signers names your team.
        run: collect verify --since HEAD^1
      - name: Fail on a wrong or slower run
        if: github.event_name == 'pull_request'
        run: collect audit --fail-on error --fail-if-slower 10
      - name: Restore what the last build computed
        uses: actions/cache/restore@v6
        with:
          path: ${{ runner.temp }}/site-cache
          key: kernel-evidence-site-${{ github.run_id }}
          restore-keys: kernel-evidence-site-
      - name: Build the site
        run: mkdocs build --strict --site-dir site
        env:
          NO_MKDOCS_2_WARNING: "1"
          XDG_CACHE_HOME: ${{ runner.temp }}/site-cache
      - name: Keep it for the next build
        # A build trusts its cache. GitHub never gives the default branch one that a pull request
        # or another branch saved, unless a workflow runs their code on pull_request_target,
        # workflow_run or issue_comment. If one of yours does, remove the three cache steps.
        if: github.event_name != 'pull_request'
        uses: actions/cache/save@v6
        with:
          path: ${{ runner.temp }}/site-cache
          key: kernel-evidence-site-${{ github.run_id }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ env.KERNEL_EVIDENCE_FOLDER }}/site

  deploy:
    if: github.event_name != 'pull_request' && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
