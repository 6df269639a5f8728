# docs/remote.md lists the variables and secrets that this needs.
name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      gfx:
        description: Targets or families, one SDK each
        type: string
      compiler:
        description: Where the ROCm compiler comes from
        type: choice
        options: [source, host]
        default: source

permissions:
  contents: read

concurrency: nightly

env:
  QUARRY_REMOTE_CACHE: ${{ vars.QUARRY_REMOTE_CACHE }}
  NIGHTLY_PUBLISH: ${{ vars.NIGHTLY_PUBLISH }}
  NIGHTLY_COMPILER: ${{ inputs.compiler || vars.NIGHTLY_COMPILER || 'source' }}
  AWS_REGION: ${{ vars.AWS_REGION }}
  AWS_ENDPOINT_URL: ${{ vars.AWS_ENDPOINT_URL }}

# Every job has the same container, since the host tools are in the cache's keys.
# It is privileged because the sandbox needs user namespaces.
jobs:
  plan:
    if: vars.NIGHTLY_PUBLISH != ''
    runs-on: ubuntu-24.04
    container:
      image: rust:1-bookworm
      options: --privileged --init
    outputs:
      stages: ${{ steps.plan.outputs.stages }}
      date: ${{ steps.plan.outputs.date }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: plan
        run: |
          stages=$(ci/nightly plan "$GFX")
          echo "stages=$stages" >>"$GITHUB_OUTPUT"
          echo "date=$(date -u +%Y%m%d)" >>"$GITHUB_OUTPUT"
        env:
          GFX: ${{ inputs.gfx || 'gfx1151 gfx103X-all gfx110X-all gfx120X-all gfx90a gfx942' }}
          NIGHTLY_KEY: ${{ secrets.NIGHTLY_KEY }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}

  neutral:
    name: ${{ matrix.name }}
    needs: plan
    # An empty matrix is an error.
    if: fromJSON(needs.plan.outputs.stages).neutral.include[0] != null
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.stages).neutral }}
    runs-on: ubuntu-24.04
    container:
      image: rust:1-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: echo "$COMPONENTS" | xargs ci/nightly build "$GFX"
        env:
          GFX: ${{ matrix.gfx }}
          COMPONENTS: ${{ matrix.components }}
          NIGHTLY_KEY: ${{ secrets.NIGHTLY_KEY }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}

  per-gfx:
    name: ${{ matrix.name }}
    needs: [plan, neutral]
    if: ${{ !cancelled() && !failure() && needs.plan.result == 'success' && fromJSON(needs.plan.outputs.stages).per-gfx.include[0] != null }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.stages).per-gfx }}
    runs-on: ubuntu-24.04
    container:
      image: rust:1-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: echo "$COMPONENTS" | xargs ci/nightly build "$GFX"
        env:
          GFX: ${{ matrix.gfx }}
          COMPONENTS: ${{ matrix.components }}
          NIGHTLY_KEY: ${{ secrets.NIGHTLY_KEY }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}

  publish:
    name: publish ${{ matrix.name }}
    needs: [plan, neutral, per-gfx]
    # One family's failure holds back no other.
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.neutral.result != 'failure' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.stages).sdks }}
    runs-on: ubuntu-24.04
    container:
      image: rust:1-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: ci/nightly all "$GFX"
        env:
          GFX: ${{ matrix.gfx }}
          NIGHTLY_DATE: ${{ needs.plan.outputs.date }}
          NIGHTLY_KEY: ${{ secrets.NIGHTLY_KEY }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
